"""From the values that a recipe sets to a checked `Recipe`."""
