"""What the builders of numerical libraries share."""
