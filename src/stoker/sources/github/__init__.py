"""The files of pull requests and commits, from GitHub's REST API."""
