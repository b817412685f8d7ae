"""Questions about what a prefix holds."""
