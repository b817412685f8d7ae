"""The link audit: where an install's programs find their libraries."""
