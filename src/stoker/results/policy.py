"""A site's list of known test failures: each by name, with a reason and an expiry date."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from os import PathLike
from typing import Any

import msgspec

from stoker.errors import InputError, did_you_mean
from stoker.results.model import Result
from stoker.system.text import read_unix_text

VERSION = 1
MAX_SIZE = 4 * 2**20
_KEYS = ("test", "reason", "expires", "machine", "project", "owner")


class Acceptance(msgspec.Struct, frozen=True):
    test: str
    reason: str
    expires: date  # the last day on which it holds
    machine: dict[str, str] = {}
    project: str | None = None
    place: str = ""  # file:line
    owner: str = ""  # who is to mend the test


class Policy(msgspec.Struct, frozen=True):
    entries: tuple[Acceptance, ...] = ()

    def naming(self, test: str, project: str, facts: Mapping[str, str]) -> list[Acceptance]:
        """The entries for this test on this machine, expired or not; the one that lasts longest comes first."""
        found = [
            entry
            for entry in self.entries
            if entry.test == test
            and entry.project in (None, project)
            and all(facts.get(key) == value for key, value in entry.machine.items())
        ]
        return sorted(found, key=lambda entry: entry.expires, reverse=True)

    def covering(self, test: Result, project: str, facts: Mapping[str, str]) -> list[Acceptance]:
        """The entry that names a failed test, or else one for each of the failed cases inside it."""
        if own := self.naming(test.id, project, facts):
            return own[:1]
        cases = [self.naming(case.id, project, facts) for case in test.cases if case.outcome == "failed"]
        # After a crash or a timeout, the cases that came later never ran.
        whole = test.way in ("assertion", "error") and not test.partial and all(cases)
        return [entries[0] for entries in cases] if whole else []


def read_policies(paths: Iterable[str | PathLike[str]]) -> Policy:
    return Policy(tuple(entry for path in paths for entry in read_policy(path).entries))


def read_policy(path: str | PathLike[str]) -> Policy:
    return parse_policy(read_unix_text(path, "the test policy", MAX_SIZE), path)


def parse_policy(text: str, path: str | PathLike[str]) -> Policy:
    document = _load(text, path)
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        newer = type(version) is int and version > VERSION
        known = f"the policy has version {version!r}; this stoker reads {VERSION}"
        cause = "the policy has no version" if version is None else known
        hint = "upgrade stoker" if newer else f"start the file with `version = {VERSION}`"
        raise InputError(cause, file=path, line=_line_of(text, "version"), hint=hint)
    for key in sorted(document.keys() - {"version", "accept"}):
        raise _unknown_key(key, ["accept"], path, _line_of(text, key))
    tables = document.get("accept", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("each entry must start with [[accept]]", file=path, line=_line_of(text, "accept"))
    starts = [n for n, line in enumerate(text.split("\n"), 1) if re.match(r"\s*\[\[\s*accept\s*\]\]", line)]
    starts += [_line_of(text, "accept")] * (len(tables) - len(starts))
    return Policy(
        tuple(e for table, line in zip(tables, starts, strict=False) for e in _entries(table, path, text, line))
    )


def _load(text: str, path: str | PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"this is not valid TOML: {error}", file=path, line=int(line[1]) if line else None) from None


def _line_of(text: str, key: str, start: int = 1) -> int:
    lines = enumerate(text.split("\n")[start - 1 :], start)
    return next((number for number, line in lines if re.match(rf"[\s\[]*{re.escape(key)}\b", line)), start)


def _unknown_key(key: str, known: list[str], path: str | PathLike[str], line: int) -> InputError:
    by_count = re.search("count|max|num", key)
    hint = "failures are accepted by name, never by count" if by_count else did_you_mean(key, known)
    return InputError(f"unknown key {key!r}", file=path, line=line, hint=hint or f"known keys: {', '.join(known)}")


def _entries(table: dict[str, Any], path: str | PathLike[str], text: str, line: int) -> list[Acceptance]:
    def check(key: str, holds: bool, example: str) -> None:
        if not holds:
            cause = f"{key!r} cannot be {table[key]!r}" if key in table else f"this entry has no {key!r}"
            at = _line_of(text, key, line) if key in table else line
            raise InputError(cause, file=path, line=at, hint=f"write it like {key} = {example}")

    for key in sorted(table.keys() - set(_KEYS)):
        raise _unknown_key(key, list(_KEYS), path, _line_of(text, key, line))
    tests: list[Any] = table["test"] if isinstance(table.get("test"), list) else [table.get("test")]
    machine, expires = table.get("machine", {}), table.get("expires")
    if isinstance(machine, str) and (fact := re.fullmatch(r"(\w[\w.-]*) ?= ?(.+)", machine)):
        machine = {fact[1]: fact[2]}
    check("test", bool(tests) and all(map(_is_text, tests)), '"tests/test_ops.py::test_reduce", or a list of names')
    check("test", not any(test.endswith("*") for test in tests), '"the whole name"; patterns are not accepted')
    check("reason", _is_text(table.get("reason")), '"why this failure does no harm"')
    check("expires", isinstance(expires, date) and not isinstance(expires, datetime), "2030-06-30, without quotes")
    check("machine", isinstance(machine, dict) and all(map(_is_text, machine.values())), '{ cpu = "zen2" }')
    check("project", "project" not in table or _is_text(table["project"]), '"TensorFlow"')
    check("owner", "owner" not in table or _is_text(table["owner"]), '"the solver team"')
    more = machine, table.get("project"), f"{path}:{line}", table.get("owner", "")
    return [Acceptance(test, table["reason"], table["expires"], *more) for test in tests]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
