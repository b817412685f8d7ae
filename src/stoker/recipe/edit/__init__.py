"""Change a recipe's text and keep its layout."""
