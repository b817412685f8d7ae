# mypy: ignore-errors
"""Print, as JSON, which of the modules named as arguments can be found."""

import json
import sys
from importlib.util import find_spec


def is_findable(name):
    try:
        spec = find_spec(name)
    except ImportError:
        return False
    return spec is not None and spec.origin not in (None, "namespace")


del sys.path[0]
print(json.dumps(list(filter(is_findable, sys.argv[1:]))))
