"""The recipes that a package's name may mean, as in `SAMtools`, `SAMtools/1.21` or `numpy`."""

import re
from contextlib import suppress
from typing import NamedTuple, Protocol

from stoker.errors import InputError
from stoker.recipe.model import Recipe
from stoker.versions import version_key

MOST_BUNDLES_READ = 4  # of each name, the newest, unless a version is asked for


class Shelved(Protocol):
    def names(self) -> list[str]: ...

    def modules_named(self, name: str, /) -> list[str]: ...

    def find(self, module: str, /) -> Recipe | None: ...


class Guess(NamedTuple):
    module: str
    version: str  # of what was asked for
    holds: str = ""  # its name, where the module has it as an extension


def guesses(word: str, index: Shelved) -> list[Guess]:
    """The newest first. Case doesn't count, and a version may be cut short."""
    names = index.names()
    splits = [(word, ""), *((word[:at], word[at + 1 :]) for at, letter in enumerate(word) if letter in "/-")]
    for wanted, start in sorted(splits, key=lambda split: -len(split[0])):
        own = [wanted] if wanted in names else [name for name in names if name.lower() == wanted.lower()]
        found = [
            Guess(module, re.split(r"-(?=[A-Za-z])", ending)[0])
            for name in own
            for module in index.modules_named(name)
            if _starts(ending := module.partition("/")[2], start)
        ]
        newest = max((version_key(each.version) for each in found), default=())
        if not start:
            held = _in_bundles(wanted, names, index, MOST_BUNDLES_READ)
            found += [each for each in held if not found or version_key(each.version) > newest]
        elif start[0].isdigit() and not found:
            found = [each for each in _in_bundles(wanted, names, index, None) if _starts(each.version, start)]
        if found:
            return sorted(found, key=_merit, reverse=True)
    return []


def _starts(version: str, start: str) -> bool:
    return not start or f"{version}-".startswith((f"{start}-", f"{start}."))


def _merit(guess: Guess) -> tuple[object, ...]:
    """Of one version, the free toolchains go first, and then the fewest suffixes."""
    ending = guess.module.partition("/")[2].removeprefix(guess.version)
    is_usual = bool(re.search(r"-(GCC|GCCcore|gompi|gfbf|foss)-", ending))
    return version_key(guess.version), is_usual, -ending.count("-"), version_key(ending)


def _in_bundles(name: str, names: list[str], index: Shelved, most: int | None) -> list[Guess]:
    found = []
    for bundle in (
        each for each in names if re.fullmatch(r"SciPy-bundle|\w+-bundle-(PyPI|CRAN|CPAN|Bioconductor)", each)
    ):
        for module in sorted(index.modules_named(bundle), key=version_key, reverse=True)[:most]:
            with suppress(InputError):
                parts = recipe.extensions if (recipe := index.find(module)) else ()
                found += [Guess(module, part.version, part.name) for part in parts if part.name.lower() == name.lower()]
    return found


def choices_text(found: list[Guess], most: int = 8) -> str:
    rows = [
        f"{each.module.replace('/', '-')}.eb" + f"  (holds {each.holds} {each.version})" * bool(each.holds)
        for each in found
    ]
    return "".join(f"\n  {row}" for row in rows[:most]) + f"\n  and {len(rows) - most} more" * (len(rows) > most)
