"""A site's EasyBuild hooks: loading the file, the objects that hooks get, and what they do to a run and its recipes."""
