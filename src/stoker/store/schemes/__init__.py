"""Naming schemes under which a package's name alone does not tell where its module file lies."""
