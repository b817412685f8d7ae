"""R's package reticulate."""

from stoker.builders import RPackage


class Reticulate(RPackage):
    """It needs only RETICULATE_PYTHON, which every R package gets: any of them may load this one while it installs."""
