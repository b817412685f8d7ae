"""Run a pipeline on GitHub Actions."""
