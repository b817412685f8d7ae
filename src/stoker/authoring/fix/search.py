"""Try edits for as long as the build gets further, and go back where it doesn't."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.authoring.fix.honesty import cheats
from stoker.authoring.fix.machine import is_the_machines, may_be_the_machines
from stoker.authoring.fix.model import CostlyError, OutOfTimeError, Remedy, Setback
from stoker.errors import StokerError
from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import with_text

Build = Callable[[str, bool, float | None], Setback | None]
"""Of a text, going on from the last build or afresh, within so many seconds. None: it built and passed its checks."""

UNCLEAR = {"unknown", "compile-error"}
IN_THE_CODE = {*UNCLEAR, "toolchain-too-new"}
NOT_TO_HIDE = {"checksum-mismatch", "test-failure", "numerical-mismatch", "sanitizer", "timeout"}


class Try(Struct):
    what: str
    why: str
    result: Literal["built", "further", "no further", "refused", "too costly", "stopped"]
    detail: str = ""
    kept: bool = False


class Mending(Struct):
    text: str  # the furthest that it came
    tries: list[Try]
    setback: Setback | None  # None: that text was built afresh, and passed its checks
    ending: str = ""  # why it gave up
    is_interrupted: bool = False


class SearchInterrupt(KeyboardInterrupt):
    def __init__(self, mending: Mending) -> None:
        super().__init__()
        self.mending = mending


class _Position(Struct):
    text: str
    setback: Setback
    steps: list[tuple[Remedy, Try, Setback]]  # each with the failure that it answered
    remedies: list[Remedy]


class Mender:
    def __init__(
        self, recipe: Recipe, build: Build, propose: Callable[[Setback], list[Remedy]], tell: Callable[[str], None]
    ) -> None:
        self._recipe, self._build, self._propose, self._tell = recipe, build, propose, tell
        self._tries: list[Try] = []
        self._last_built = ""
        self._costly = ""  # why the first edit that costs too much was left out

    def mend(self, text: str, most_tries: int, seconds: float) -> Mending:
        """The first build and the last are outside the budget."""
        self._original = self._last_built = text
        if (setback := self._build(text, False, None)) is None:
            return Mending(text, [], None)
        self._best = self._position(text, setback, [])
        try:
            return self._search(most_tries, seconds)
        except KeyboardInterrupt:  # what an hour of tries has found is worth keeping
            ended = self._ended(self._best, "it was interrupted")
            raise SearchInterrupt(replace(ended, is_interrupted=True)) from None

    def _search(self, most_tries: int, seconds: float) -> Mending:
        trail, seen = [self._best], {self._original}
        deadline, builds = time.monotonic() + seconds, 0
        spent = f"the budget of {most_tries} tries and {seconds / 60:.3g} minutes is spent"
        while trail:
            position = trail[-1]
            if is_the_machines(position.setback):
                return self._ended(position, "the fault is the machine's, not the recipe's")
            if not position.remedies:
                trail.pop()
                continue
            if builds >= most_tries or time.monotonic() > deadline:
                return self._ended(self._best, spent)
            remedy = position.remedies.pop(0)
            if (new := self._applied(remedy, position)) is None or new in seen:
                continue
            seen.add(new)
            try:
                attempt, setback = self._tried(remedy, new, position, deadline - time.monotonic())
            except CostlyError as error:
                self._tries.append(Try(remedy.what, position.setback.summary, "too costly", error.cause))
                self._costly = self._costly or f"{error.cause}; {error.hint}"
                continue
            except OutOfTimeError as error:
                self._tries.append(Try(remedy.what, position.setback.summary, "stopped", error.cause))
                return self._ended(self._best, spent)
            builds += 1
            steps = [*position.steps, (remedy, attempt, position.setback)]
            if setback is None:
                return self._finished(new, steps)
            if attempt.result == "further":
                trail.append(self._position(new, setback, steps))
                self._best = max(self._best, trail[-1], key=_merit)
        return self._ended(self._best, self._why_stuck(self._best.setback))

    def _why_stuck(self, setback: Setback) -> str:
        if any(first.kind in NOT_TO_HIDE for first in setback.findings[:1]):
            return "stoker does not make a check pass by weakening it"
        if may_be_the_machines(setback):
            return "the fault is likely the machine's, not the recipe's"
        return self._costly or "there is nothing more to try"

    def _position(self, text: str, setback: Setback, steps: list[tuple[Remedy, Try, Setback]]) -> _Position:
        self._tell(f"It fails{f' in {setback.stage}' * bool(setback.stage)}: {setback.summary}")
        return _Position(text, setback, steps, [] if is_the_machines(setback) else self._propose(setback))

    def _applied(self, remedy: Remedy, position: _Position) -> str | None:
        try:
            text = remedy.change(position.text, with_text(self._recipe, position.text))
            refusal = cheats(self._recipe, with_text(self._recipe, text))
        except StokerError as error:
            text, refusal = "", error.cause
        if refusal:
            self._tries.append(Try(remedy.what, position.setback.summary, "refused", refusal))
        return None if refusal else text

    def _tried(self, remedy: Remedy, text: str, position: _Position, seconds: float) -> tuple[Try, Setback | None]:
        self._tell(f"Trying to {remedy.what}")
        resumes = remedy.resumes and self._last_built == position.text
        setback = self._build(text, resumes, seconds)
        if setback is None and resumes:
            self._tell("That built. Building it once more, from the start")
            setback = self._build(text, False, None)
        self._last_built, old = text, position.setback
        attempt = Try(remedy.what, old.summary, "built")
        if setback:
            is_further = setback.progress > old.progress or (
                setback.progress == old.progress and _is_new(setback, position)
            )
            attempt.result, attempt.detail = "further" if is_further else "no further", setback.summary
        self._tries.append(attempt)
        return attempt, setback

    def _finished(self, text: str, steps: list[tuple[Remedy, Try, Setback]]) -> Mending:
        """In a parallel build another error may come first by chance, so an edit may have done nothing."""
        for at, (_, _, answered) in reversed(list(enumerate(steps[:-1]))):
            if any(later.signature == answered.signature for _, _, later in steps[at + 1 :]):
                fewer = steps[:at] + steps[at + 1 :]
                if (shorter := self._replayed(fewer)) and self._build(shorter, False, None) is None:
                    text, steps = shorter, fewer
        for _, attempt, _ in steps:
            attempt.kept = True
        return Mending(text, self._tries, None)

    def _replayed(self, steps: list[tuple[Remedy, Try, Setback]]) -> str | None:
        text = self._original
        try:
            for remedy, _, _ in steps:
                text = remedy.change(text, with_text(self._recipe, text))
        except StokerError:
            return None
        return text

    def _ended(self, position: _Position, ending: str) -> Mending:
        for _, attempt, _ in position.steps:
            attempt.kept = True
        return Mending(position.text, self._tries, position.setback, ending)


def _is_new(setback: Setback, position: _Position) -> bool:
    """An earlier failure may come back once, behind one that hid it."""
    earlier = [answered.signature for _, _, answered in position.steps]
    is_flag_refused = any(
        finding.kind == "bad-compiler-flag"
        and finding.rule not in ("fortran-line-length", "code-model")
        and not (finding.subject[:1] == "-" and finding.subject in setback.makefile)  # then no edit brought it
        for finding in setback.findings[:1]
    )
    return (
        setback.signature != position.setback.signature and earlier.count(setback.signature) < 2 and not is_flag_refused
    )


def _merit(position: _Position) -> tuple[int, int, int]:
    """An edit that only traded one compiler error for another is no gain."""
    failures = [*(answered for _, _, answered in position.steps), position.setback]
    kinds = [each.findings[0].kind if each.findings else "" for each in failures]
    gains = sum(not (old in IN_THE_CODE and new in UNCLEAR) for old, new in pairwise(kinds))
    return position.setback.progress, gains, -len(position.steps)
