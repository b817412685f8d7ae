"""What the builders of simulation codes share."""
