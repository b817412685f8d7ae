"""What the builders of packages for Julia share."""
