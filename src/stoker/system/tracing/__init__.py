"""See which files a process and its descendants run, read and write."""
