"""The package indexes that pip is configured with."""
