"""From config files, variables and options to `Settings`."""
