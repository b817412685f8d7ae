"""`resolve` turns recipes into a Resolution. `judge` holds that against a prefix and a host, and gives the Plan."""
