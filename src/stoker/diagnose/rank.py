"""Cause before consequence: score each hit by its rule, its command, and what the log did next."""

import re
from bisect import bisect_left
from collections.abc import Container
from math import log2

from msgspec import Struct

from stoker.diagnose.hits import Hit, Section
from stoker.diagnose.rulebook import Consequence, Recovery, Rule
from stoker.diagnose.timeline import LoggedCommand, Timeline

CLOSE = 12
"""A cause stands about this many lines from a sign of failure, at most."""
CLOSE_AFTER_NOTES = 200
"""The same for compilers and sanitizers, which add pages of notes."""
FATAL = 90
"""No build survives what rules of this weight match."""
OTHER_FAILED_COMMAND = 14
COMMAND_THAT_DID_NOT_FAIL = 40
RECOVERED = 30
FOLLOW_ON_ERROR = 22
SEEN_IN_GOOD_RUN = 50
DIAGNOSTIC = r"\S+?:\d+(?::\d+)?: (?:fatal )?error: "
LINKER = r"(?:\S*[/-])?ld(?:\.\w+)?: |\S+\): undefined reference"
COMPILER_KINDS = ("compile-error", "toolchain-too-new", "toolchain-too-old", "warning-as-error")
TEST_KINDS = ("test-failure", "numerical-mismatch")


class Candidate(Struct, frozen=True):
    score: float
    hit: Hit
    rule: Rule
    section: Section


def _is_verdict_of_a_test(hit: Hit) -> bool:
    return isinstance(hit.pattern, Rule) and (
        "test" in hit.groups or (hit.pattern.kind == "test-failure" and hit.pattern.weight >= 60)
    )


class Ranking:
    def __init__(self, timeline: Timeline, suspect: LoggedCommand, last_line: int) -> None:
        self.timeline = timeline
        self.suspect = suspect
        self.last_line = last_line
        self.hits = sorted(
            ((hit, section) for section in timeline.sections for hit in section), key=lambda pair: pair[0].line.number
        )
        self.consequences = [hit.line for hit, _ in self.hits if isinstance(hit.pattern, Consequence)]
        self.recoveries = [hit.line.number for hit, _ in self.hits if isinstance(hit.pattern, Recovery)]
        tests = [hit.line for hit, _ in self.hits if _is_verdict_of_a_test(hit)]
        marks = [command.failure for command in timeline.failures if command.failure]
        ends = [command.last_line or last_line for command in (suspect, *timeline.failures)]
        self.signs = sorted([*(line.number for line in (*self.consequences, *tests, *marks)), *ends, last_line])

    def candidates(self, survived: Container[int] = ()) -> list[Candidate]:
        """The best first; of equals, the earliest."""
        candidates = []
        first_errors: dict[Section, int] = {}
        for hit, section in self.hits:
            rule, number = hit.pattern, hit.line.number
            if not isinstance(rule, Rule):
                continue
            diagnostic = re.match(DIAGNOSTIC, hit.line.text.lstrip())
            score = rule.weight - self._command_penalty(number)
            if diagnostic or rule.kind in COMPILER_KINDS or re.match(LINKER, hit.line.text.lstrip()):
                score -= self._penalty_of_a_compiler_error(section.tallies[rule].last_line)
            else:
                score -= self._distance_penalty(number, CLOSE_AFTER_NOTES if rule.weight >= FATAL else CLOSE)
            if number in survived:
                score -= SEEN_IN_GOOD_RUN
            elif self._recovered(number):
                score -= RECOVERED
            elif rule.weight < FATAL and diagnostic:
                score -= FOLLOW_ON_ERROR if number > first_errors.setdefault(section, number) else 0
            candidates.append(Candidate(score, hit, rule, section))
        return sorted(candidates, key=lambda candidate: -candidate.score)

    def _command_penalty(self, number: int) -> float:
        if self.suspect.holds(number):
            return 0
        if any(command.holds(number) for command in self.timeline.failures):
            return OTHER_FAILED_COMMAND
        return COMMAND_THAT_DID_NOT_FAIL

    def _distance_penalty(self, number: int, close: int) -> float:
        """Scripts and tests print errors that they survive. One that ends a command is near a sign of failure."""
        place = bisect_left(self.signs, number)
        distance = min(abs(sign - number) for sign in self.signs[max(place - 1, 0) : place + 1])
        return min(45, 12 * log2(distance / close)) if distance > close else 0

    def _penalty_of_a_compiler_error(self, number: int) -> float:
        """Any number of further errors may stand between the first and make's word on it."""
        is_followed = bool(self.consequences) and self.consequences[-1].number > number
        return 0 if is_followed else self._distance_penalty(number, CLOSE_AFTER_NOTES)

    def _recovered(self, number: int) -> bool:
        """Whether some tool finished its work after this line, before anything was seen to fail."""
        place = bisect_left(self.recoveries, number)
        return place < len(self.recoveries) and self.recoveries[place] < self.signs[bisect_left(self.signs, number)]
