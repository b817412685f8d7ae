"""The story of one package's install, from its lock to its commit."""
