"""Sanity checks, taken from an install."""

import re
from pathlib import Path

MOST_OF_A_KIND = 4


def paths_to_check(root: Path, name: str) -> dict[str, list[str]]:
    """A few programs, libraries and headers, those named like the package first."""
    stem = re.sub(r"^lib|[-_]", "", name.lower())
    files: list[str] = []
    for patterns in (("bin/*", "sbin/*"), ("lib/lib*.so", "lib/lib*.a"), ("include/*.*", "include/*/*.*")):
        found = [str(path.relative_to(root)) for pattern in patterns for path in root.glob(pattern) if path.is_file()]
        found.sort(key=lambda path: (stem not in re.sub("[-_]", "", path.lower()), len(path), path))
        files += sorted(found[:MOST_OF_A_KIND])
    return {"files": files, "dirs": []}
