"""What a source's name says about its format."""

import re

_KINDS = {
    "tar": r"tar(\.(gz|bz2?|xz|zstd?|z|lz|lzma))?|tgz|gtgz|taz|tbz2?|tb2|txz|tzst|tlz|crate",
    "zip": "zip|whl|jar|egg",
    "single": "gz|bz2|xz|zst|z|lzma",
    "copy": "sh|run",
    "7z": "7z|iso",
    "deb": "deb",
    "rpm": "rpm",
}


def kind_of(name: str) -> str | None:
    return next((kind for kind, endings in _KINDS.items() if re.search(rf"\.({endings})$", name.lower())), None)


def is_patch(name: str) -> bool:
    return name.endswith((".patch", ".diff"))
