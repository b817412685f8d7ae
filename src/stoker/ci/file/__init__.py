"""Read a pipeline file."""
