"""Find a recipe's builder, and drive it through the phases of a build."""
