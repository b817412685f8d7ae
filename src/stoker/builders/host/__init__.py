"""Stand-ins: small installs that offer the host's programs under a recipe's module name."""
