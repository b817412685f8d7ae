"""Add tests to a policy file and take them out, with its comments and its other entries left as they are."""

import json
import math
import re
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from stoker.errors import InputError
from stoker.results.policy import MAX_SIZE, VERSION, Acceptance, parse_policy
from stoker.results.timeline import PastResult
from stoker.system.atomic import replace_file
from stoker.system.text import read_text

LEAST_PASSES, MOST_PASSES = 10, 100
CHANCE_OF_LUCK = 0.05
_HEADER = re.compile(r"^[ \t]*\[\[\s*accept\s*\]\]", re.MULTILINE)
_TEXT = r"""(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*')"""
_TESTS = re.compile(rf"^([ \t]*test[ \t]*=[ \t]*)\[(?:{_TEXT}|#[^\n]*|[\s,])*+\]", re.MULTILINE)


class Quarantined(msgspec.Struct, frozen=True):
    test: str
    project: str | None
    owner: str
    reason: str
    expires: date
    state: Literal["held", "stable", "expired"]
    evidence: str


def standing_in_quarantine(entry: Acceptance, by_project: Sequence[Sequence[PastResult]], today: date) -> Quarantined:
    """A test is stable once it is in every project that the entry covers."""
    streaks = [_streak(runs) for results in by_project if (runs := _that_count(results, entry))]
    passes, needed = min(streaks, key=lambda streak: streak[0] - streak[1], default=(0, LEAST_PASSES))
    evidence = (
        f"It passed its last {passes} runs." if passes > 1 else f"It {('failed in', 'passed')[passes]} its last run."
    )
    if passes < needed:
        evidence = f"{evidence} {needed} passes in a row would show it stable." if streaks else "No run is recorded."
    state: Literal["held", "stable", "expired"] = "expired" if entry.expires < today else "held"
    state = "stable" if passes >= needed else state
    return Quarantined(entry.test, entry.project, entry.owner, entry.reason, entry.expires, state, evidence)


def _that_count(results: Sequence[PastResult], entry: Acceptance) -> list[bool]:
    """Whether it passed, in each whole run on the entry's kind of machine."""
    return [
        result.standing == "passed"
        for result in results
        if not result.facts.is_experiment and entry.machine.items() <= result.facts.machine.items()
    ]


def _streak(passed: list[bool]) -> tuple[int, int]:
    """Its latest passes, and how many it takes for luck to be no likely cause at its earlier rate of failure."""
    if all(passed):
        return len(passed), LEAST_PASSES
    passes = passed[::-1].index(False)
    before = passed[: len(passed) - passes]
    rate = before.count(False) / (len(before) + 1)
    needed = math.ceil(math.log(CHANCE_OF_LUCK) / math.log(1 - rate))
    return passes, min(max(needed, LEAST_PASSES), MOST_PASSES)


def quarantine(file: Path, entries: Sequence[Acceptance]) -> None:
    """Each takes the place of an earlier one for the same test, project and machines."""
    keys = [(entry.test, entry.project, entry.machine) for entry in entries]
    _rewrite(file, lambda old: (old.test, old.project, old.machine) in keys, entries)


def release(file: Path, tests: Sequence[str], project: str | None) -> None:
    _rewrite(file, lambda old: old.test in tests and project in (None, old.project), ())


def _rewrite(file: Path, is_dropped: Callable[[Acceptance], bool], added: Sequence[Acceptance]) -> None:
    written = read_text(file, "the test policy", MAX_SIZE) if file.exists() else ""
    newline = "\r\n" if file.exists() and b"\r\n" in file.read_bytes() else "\n"
    text = written.replace("\r\n", "\n")
    if all(line.lstrip()[:1] in ("", "#") for line in text.split("\n")):
        text = f"{text.rstrip()}\nversion = {VERSION}\n".lstrip()
    expected = [*(entry for entry in parse_policy(text, file).entries if not is_dropped(entry)), *added]
    try:
        text = _without(text, file, is_dropped).rstrip("\n") + "\n" + "".join(map(_table, added))
        found = parse_policy(text, file).entries
    except (InputError, ValueError):
        found = None
    if found is None or [replace(each, place="") for each in found] != [replace(each, place="") for each in expected]:
        hint = "give each entry a line [[accept]] of its own, or edit the file by hand"
        raise InputError("stoker cannot change this policy without harm to its other entries", file=file, hint=hint)
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = target.stat().st_mode & 0o777 if target.exists() else None
    replace_file(target, text.replace("\n", newline).encode(), mode)


def _without(text: str, file: Path, is_dropped: Callable[[Acceptance], bool]) -> str:
    starts = [found.start() for found in _HEADER.finditer(text)]
    pieces = [text[: starts[0]] if starts else text]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        table = text[start:end]
        entries = parse_policy(f"version = {VERSION}\n{table}", file).entries
        kept = [entry.test for entry in entries if not is_dropped(entry)]
        if not kept:  # the comments at its end are those of the next entry
            table = re.split(r"^[ \t]*[^#\s].*\n?", table, flags=re.MULTILINE)[-1].lstrip("\n")
        elif len(kept) < len(entries) and (found := _TESTS.search(table)):
            table = f"{table[: found.end(1)]}[{', '.join(map(_quoted, kept))}]{table[found.end() :]}"
        pieces.append(table)
    return "".join(pieces)


def _quoted(text: str) -> str:
    """A JSON string is one of TOML too, but for this character."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _table(entry: Acceptance) -> str:
    texts = {"test": entry.test, "project": entry.project, "owner": entry.owner, "reason": entry.reason}
    lines = [f"{key} = {_quoted(text)}" for key, text in texts.items() if text]
    if facts := ", ".join(f"{_quoted(key)} = {_quoted(value)}" for key, value in entry.machine.items()):
        lines.append(f"machine = {{ {facts} }}")
    return "\n".join(["", "[[accept]]", *lines, f"expires = {entry.expires}", ""])
