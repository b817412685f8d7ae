# mypy: ignore-errors
# ruff: noqa: UP031
"""Make each install in $EBPYTHONPREFIXES a site folder, so that its .pth files take effect.

They come after a virtual environment's packages, and before those of the Python that holds this file.
"""

import os
import site
import sys


def add_prefixes():
    known = list(sys.path)
    for prefix in filter(None, os.environ.get("EBPYTHONPREFIXES", "").split(os.pathsep)):
        folder = os.path.join(prefix, "lib", "python%d.%d" % sys.version_info[:2], "site-packages")
        if os.path.isdir(folder):
            site.addsitedir(folder)
    added = [folder for folder in sys.path if folder not in known]
    own = os.path.dirname(os.path.abspath(__file__))
    place = known.index(own) if own in known else len(known)
    sys.path[:] = known[:place] + added + known[place:]


add_prefixes()
