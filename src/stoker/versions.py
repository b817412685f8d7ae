"""The one order of versions."""

import re

VersionKey = tuple[tuple[int, int, str], ...]

_EARLY_WORDS = ("dev", "alpha", "beta", "pre", "rc")
_EARLY, _END, _WORD, _NUMBER = range(4)


def version_key(version: str) -> VersionKey:
    """Sorts 1.9 before 1.10, and 2.0rc1 before 2.0 before 2.0a and 2.0.1. Case and punctuation don't count."""
    return (*map(_piece, re.findall(r"[0-9]{1,30}|[a-z]+", version.lower())), (_END, 0, ""))


def starts_like(version: str, start: str) -> bool:
    """Whether 3.11.2 is a 3.11."""
    wanted = version_key(start)[:-1]
    return version_key(version)[: len(wanted)] == wanted


def _piece(word: str) -> tuple[int, int, str]:
    if word.isdigit():
        return _NUMBER, int(word), ""
    return (_EARLY, _EARLY_WORDS.index(word), "") if word in _EARLY_WORDS else (_WORD, 0, word)
