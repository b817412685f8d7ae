"""What the builders of packages with Rust code share."""
