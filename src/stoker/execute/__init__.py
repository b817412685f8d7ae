"""Perform the actions that a builder yields."""
