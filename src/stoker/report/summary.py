"""The end of a run in words: causes first, then warnings, then the count. A clean run imports nothing for it."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stoker.report.style import duration, inert, listed, paint
from stoker.schedule.record import RunRecord

if TYPE_CHECKING:
    from stoker.report.failures import Row

STATES = ("failed", "passed", "cached", "cancelled", "skipped")
SHOWN_GROUPS, SHOWN_WORDINGS, SHOWN_TASKS = 10, 3, 3


def counts(record: RunRecord) -> dict[str, int]:
    found: Counter[str] = Counter(outcome.state for outcome in record.outcomes.values())
    return {state: found[state] for state in STATES if found[state]}


def elapsed(record: RunRecord) -> float:
    return max((outcome.started + outcome.seconds for outcome in record.outcomes.values()), default=0.0)


def tally(record: RunRecord) -> str:
    found = Counter(outcome.shown_state for outcome in record.outcomes.values())
    shown = (state for state in (*STATES, "stopped") if found[state])
    states = ", ".join(f"{found[state]} {record.words.get(state, state)}" for state in shown)
    allowed = f"; {listed(sorted(record.forgiven), SHOWN_TASKS)} may fail" if record.forgiven else ""
    return f"{states or 'nothing to do'} in {duration(elapsed(record))}{allowed}"


def verdict(record: RunRecord) -> str:
    failed = {task for task, outcome in record.outcomes.items() if outcome.state == "failed"}
    return "failed" if failed - record.forgiven else "passed" if record.ok else "cancelled"


def warning_lines(record: RunRecord) -> Iterator[str]:
    if not any(outcome.warnings for outcome in record.outcomes.values()):
        return
    from stoker.report.findings import shorten
    from stoker.report.warnings import own_warnings

    groups = own_warnings(record)
    for group in groups[:SHOWN_GROUPS]:
        wordings = list(group.texts.items())
        for text, tasks in wordings[:SHOWN_WORDINGS]:
            yield f"{listed(tasks, SHOWN_TASKS)}: {shorten(text, 1000)}"
        if rest := [task for _, tasks in wordings[SHOWN_WORDINGS:] for task in tasks]:
            yield f"{listed(list(dict.fromkeys(rest)), SHOWN_TASKS)}: {len(rest)} more of that kind"
    if hidden := sum(group.count for group in groups[SHOWN_GROUPS:]):
        yield f"{hidden} more, which --json and --html list"


def summary(record: RunRecord, colour: bool = False, width: int | None = None) -> Iterator[str]:
    """Prose is wrapped to `width`; log lines and paths never are."""
    if "failed" in counts(record):
        from stoker.report.failures import describe, failures

        for failure in failures(record):
            is_allowed = failure.outcomes.keys() <= record.forgiven
            label, meaning = ("allowed failure", "warning") if is_allowed else ("error", "failed")
            yield from ("", paint(inert(f"{label}: {failure.headline}"), meaning, colour))
            yield from (line for row in describe(failure) for line in _lines(row, colour, width))
    yield ""
    yield from (f"{paint('warning:', 'warning', colour)} {inert(line)}" for line in warning_lines(record))
    yield paint(tally(record), verdict(record), colour)


def _lines(row: "Row", colour: bool, width: int | None) -> Iterator[str]:
    from textwrap import wrap

    pieces = [row.text]
    if width and row.meaning == "prose":
        pieces = wrap(row.text, max(width - len(row.label) - 2, 40), break_long_words=False, break_on_hyphens=False)
    label = row.label and paint(row.label, "faint" if row.label.endswith("| ") else "strong", colour)
    for piece in map(inert, pieces):
        yield f"  {label}{paint(piece, row.meaning, colour) if row.meaning in ('strong', 'faint') else piece}".rstrip()
        label = " " * len(row.label)
