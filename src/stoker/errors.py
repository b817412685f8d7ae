"""The errors that a user is meant to read. Anything else that escapes is a bug in stoker."""

from collections.abc import Iterable
from enum import StrEnum
from os import PathLike


class Fault(StrEnum):
    """The kinds of failure that a program must tell apart."""

    NO_RECIPE = "no-recipe"
    NO_BUILDER = "no-builder"
    NO_OS_PACKAGE = "no-os-package"
    NO_SOURCE = "no-source"
    WRONG_CHECKSUM = "wrong-checksum"


class StokerError(Exception):
    """The work failed. Reads as `file:line: cause`, with the next step on a line of its own."""

    exit_status = 1
    exit_code: int | None = None  # of the command that failed

    def __init__(
        self,
        cause: str,
        *,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
        hint: str | None = None,
        fault: Fault | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = None if file is None else str(file)
        self.line = line
        self.hint = hint
        self.fault = fault

    def __str__(self) -> str:
        place = "" if self.file is None else f"{self.file}:{self.line}: " if self.line else f"{self.file}: "
        return place + self.cause + (f"\n  hint: {self.hint}" if self.hint else "")


class InputError(StokerError):
    """A recipe, an argument or another input is wrong."""

    exit_status = 2


def in_words(error: Exception) -> str:
    """Python's own wording of a system error has its number in front and the path behind."""
    if not (isinstance(error, OSError) and error.strerror):
        return str(error)
    paths = " -> ".join(str(path) for path in (error.filename, error.filename2) if path is not None)
    return f"{paths}: {error.strerror}" if paths else error.strerror


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the candidates nearest to a misspelt word, if any is near."""
    from difflib import get_close_matches

    spellings = {candidate.lower(): str(candidate) for candidate in candidates}
    nearest = get_close_matches(word.lower(), spellings, n=3, cutoff=0.7)
    return f"did you mean {' or '.join(repr(spellings[match]) for match in nearest)}?" if nearest else None
