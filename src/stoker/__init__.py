"""Build, test and explain scientific software stacks from EasyBuild recipes."""

__version__ = "0.2.0.dev0"
