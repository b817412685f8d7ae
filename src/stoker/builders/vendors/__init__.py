"""What the installers of one vendor have in common."""
