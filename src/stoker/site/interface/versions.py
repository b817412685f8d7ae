"""EasyBuild's order of versions, which is not stoker's: there 1.0rc1 comes after 1.0, and 1.0 equals 1."""

import re
from collections.abc import Iterable
from functools import total_ordering
from itertools import zip_longest

from stoker.recipe.parameters import FORMAT_VERSION


@total_ordering
class LooseVersion:
    def __init__(self, vstring: str | None = None) -> None:
        self.vstring = vstring
        self.version: list[int | str] | None = None
        if vstring:
            pieces = re.findall(r"\d+|[a-z]+|[^\da-z.]+", vstring)
            self.version = [int(piece) if piece.isdecimal() else piece for piece in pieces]

    def is_prerelease(self, other: "LooseVersion | str", markers: Iterable[str]) -> bool:
        return any(marker in str(self) and str(self).partition(marker)[0] == str(other) for marker in markers)

    def _difference(self, other: object) -> int:
        theirs = LooseVersion(other) if isinstance(other, str) else other
        if not isinstance(theirs, LooseVersion) or self.version is None or theirs.version is None:
            raise TypeError(f"can't compare {self!r} with {other!r}")
        for left, right in zip_longest(self.version, theirs.version):
            if isinstance(left, str) or isinstance(right, str):
                one, two = ("" if piece is None else str(piece) for piece in (left, right))
                difference = (one > two) - (one < two)
            else:
                difference = (left or 0) - (right or 0)
            if difference:
                return difference
        return 0

    def __eq__(self, other: object) -> bool:
        return self._difference(other) == 0

    def __lt__(self, other: object) -> bool:
        return self._difference(other) < 0

    def __str__(self) -> str:
        return self.vstring or ""

    def __repr__(self) -> str:
        return f"LooseVersion ('{self}')"


VERSION = FRAMEWORK_VERSION = LooseVersion(FORMAT_VERSION)
EASYBLOCKS_VERSION = FORMAT_VERSION
