"""Help with writing recipes."""
