"""What a job depends on, and the key that hashes it."""
