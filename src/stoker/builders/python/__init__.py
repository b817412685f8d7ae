"""What the builders of Python packages share."""
