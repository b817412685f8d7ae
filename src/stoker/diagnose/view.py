"""A reader looks at about ten lines. Keep the lines that stand out among them, whichever rule won."""

from collections.abc import Sequence

from msgspec.structs import replace

from stoker.diagnose.model import Finding, Line
from stoker.diagnose.wording import shape

LINES_IN_VIEW = 10
FINDINGS_IN_VIEW = 3
NEARBY = 12
STANDING_OUT = "these lines stand out too"


def standing_out(lines: Sequence[Line]) -> Finding:
    advice = "If the finding above does not explain the failure, start here."
    return Finding(kind="unknown", subject="", summary=STANDING_OUT, advice=advice, evidence=tuple(lines))


def _in_view(findings: Sequence[Finding]) -> list[Line]:
    return list(dict.fromkeys(line for finding in findings[:FINDINGS_IN_VIEW] for line in finding.evidence))


def with_lines_in_view(findings: list[Finding], likeliest: Sequence[Line]) -> list[Finding]:
    shown = {shape(line.text) for line in _in_view(findings)[:LINES_IN_VIEW]}
    lacking = list({shape(line.text): line for line in likeliest if shape(line.text) not in shown}.values())
    if not lacking:
        return findings
    first, *rest = findings
    if not first.rule or all(any(abs(line.number - number) <= NEARBY for number in first.lines) for line in lacking):
        kept = [line for line in first.evidence if line not in lacking]
        room = LINES_IN_VIEW - len(lacking)
        return [replace(first, evidence=(*kept[:room], *lacking, *kept[room:])), *rest]
    more = [line for finding in rest if finding.summary == STANDING_OUT for line in finding.evidence]
    others = [finding for finding in findings if finding.summary != STANDING_OUT]
    before, after = others[: FINDINGS_IN_VIEW - 1], others[FINDINGS_IN_VIEW - 1 :]
    while len(_in_view(before)) > LINES_IN_VIEW - len(lacking):
        place = max(range(len(before)), key=lambda place: len(before[place].evidence))
        before[place] = replace(before[place], evidence=before[place].evidence[:-1])
    return [*before, standing_out(list(dict.fromkeys([*lacking, *more]))), *after]
