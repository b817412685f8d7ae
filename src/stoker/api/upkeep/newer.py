"""Recipes for later versions of an install, found by their file names."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from stoker.naming import PackageId
from stoker.toolchains.table import SUBTOOLCHAINS
from stoker.versions import VersionKey, version_key

MOST_LISTED = 10

_TOOLCHAINS = "|".join(map(re.escape, sorted(SUBTOOLCHAINS, key=len, reverse=True)))
_WITH_TOOLCHAIN = re.compile(rf"(.+?)-({_TOOLCHAINS})-([0-9][^-]*)(.*)")
_WITHOUT = re.compile(r"(.+?)()()(-[A-Za-z].*|)")


class _FullVersion(NamedTuple):
    version: VersionKey
    toolchain_version: VersionKey
    line: tuple[str, str]  # the toolchain's name, and the suffix less its numbers


@cache
def _split(full_version: str) -> _FullVersion:
    found = _WITH_TOOLCHAIN.fullmatch(full_version) or _WITHOUT.fullmatch(full_version)
    version, toolchain, its_version, suffix = found.groups() if found else ("", "", "", "")
    return _FullVersion(version_key(version), version_key(its_version), (toolchain, re.sub(r"[0-9.]+", "", suffix)))


class NewerRecipes:
    def __init__(self, file_names: Iterable[str]) -> None:
        self._files = sorted(file_names)
        self.of_package = cache(self._files_of)
        self._lines = cache(self._find)

    def than(self, module: str) -> list[str]:
        """A higher version, with the same kind of suffix, for the same toolchain and then for later ones."""
        package = PackageId.of(module)
        own = _split(package.version)
        same: list[str] = []
        later: list[str] = []
        for (version, toolchain_version, _), file in self._lines(package.name).get(own.line, ()):
            if version <= own.version or len(same) == MOST_LISTED:
                break
            if toolchain_version == own.toolchain_version:
                same.append(file)
            elif toolchain_version > own.toolchain_version:
                later.append(file)
        return (same + later)[:MOST_LISTED]

    def _files_of(self, name: str) -> list[str]:
        """Also those of packages whose names go on after a hyphen."""
        start = f"{name}-"
        return self._files[bisect_left(self._files, start) : bisect_left(self._files, f"{start}\U0010ffff")]

    def _find(self, name: str) -> dict[tuple[str, str], list[tuple[_FullVersion, str]]]:
        lines: dict[tuple[str, str], list[tuple[_FullVersion, str]]] = {}
        versions = ((file[len(name) + 1 : -len(".eb")], file) for file in self.of_package(name))
        numbered = ((_split(version), file) for version, file in versions if version.removeprefix("v")[:1].isdigit())
        for each in sorted(numbered, reverse=True):
            lines.setdefault(each[0].line, []).append(each)
        return lines
