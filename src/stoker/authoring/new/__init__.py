"""Write a recipe from a package's sources."""
