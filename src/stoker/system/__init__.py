"""One of each thing that talks to the operating system or the network. Nothing here knows of recipes."""
