"""Sources that come from a git repository."""
