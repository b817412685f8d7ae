"""What a site's own Python code runs against."""
