"""--filter-deps, with its ranges of versions."""

import re
from collections.abc import Iterable

from msgspec import Struct

from stoker.errors import InputError
from stoker.versions import VersionKey, version_key

_RANGE = r"(?P<opening>[][]?)(?P<lower>[^][:]*):(?P<upper>[^][:]*)(?P<closing>[][]?)"


class VersionRange(Struct, frozen=True):
    lower: VersionKey = ()  # empty: no limit
    upper: VersionKey = ()
    excluded: tuple[VersionKey, ...] = ()

    def holds(self, version: str) -> bool:
        key = version_key(version)
        return self.lower <= key and (not self.upper or key <= self.upper) and key not in self.excluded


class DependencyFilter:
    """Entries are NAME, NAME=VERSION or NAME=[LOWER:UPPER]; a bracket that faces outward excludes its limit."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.ranges: dict[str, list[VersionRange]] = {}
        for entry in entries:
            name, equals, versions = (text.strip() for text in entry.partition("="))
            self.ranges.setdefault(name, []).append(_read_range(entry, versions) if equals else VersionRange())

    def drops(self, name: str, version: str) -> bool:
        return name in self.ranges and any(versions.holds(version) for versions in self.ranges[name])


def _read_range(entry: str, text: str) -> VersionRange:
    hint = "write NAME, NAME=1.2 or a range such as NAME=[1.2:2.0[, NAME=1.2: or NAME=:2.0"
    if re.fullmatch(r"\w[\w.+-]*", text):
        return VersionRange(version_key(text), version_key(text))
    if not (match := re.fullmatch(_RANGE, text)):
        raise InputError(f"--filter-deps: {entry!r} has no version or range after the '='", hint=hint)
    lower, upper = (version_key(limit) if limit.strip() else () for limit in (match["lower"], match["upper"]))
    if upper and lower > upper:
        raise InputError(f"--filter-deps: in {entry!r} the lower limit is above the upper one", hint=hint)
    limits = ((lower, match["opening"] == "]"), (upper, match["closing"] == "["))
    return VersionRange(lower, upper, tuple(limit for limit, is_open in limits if limit and is_open))
