"""The Glasgow Haskell Compiler, from a binary distribution."""

from stoker.builders import ConfigureMake


class GHC(ConfigureMake):
    oldest = "7"  # earlier distributions fail at a plain `make`
    prebuilt = True
