"""A run for GitHub Actions: annotations, and the step's summary page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import chain, count, islice
from pathlib import Path

from stoker.diagnose.linters import Remark
from stoker.report.failures import Failure, as_text
from stoker.report.findings import shorten, some
from stoker.report.places import place_of
from stoker.report.style import counted, duration, printable
from stoker.report.summary import STATES, tally, verdict, warning_lines
from stoker.schedule.record import RunRecord

MOST_ANNOTATIONS = 10  # of one level in a step; GitHub drops the rest without a word
LONGEST_MESSAGE, LONGEST_TITLE = 4000, 250
SUMMARY_LIMIT = 2**20  # bytes; GitHub shows nothing of a larger summary
CUT_OFF = "The rest does not fit in a step summary: `--html` has it all.\n\n"
ROWS_PER_TABLE = 500
MARKS = {"passed": "✅", "cached": "♻️", "failed": "❌", "cancelled": "⏹️", "skipped": "⏭️"}


def annotations(
    record: RunRecord, failures: Sequence[Failure], checkout: Path, remarks: Sequence[Remark] = ()
) -> Iterator[str]:
    """A linter's remarks get the room that the causes leave, and stand in for their own cause if they all fit."""
    forgiven = record.forgiven
    for level in ("error", "warning"):
        own = [each for each in failures if (each.outcomes.keys() <= forgiven) == (level == "warning")]
        marks = [each for each in remarks if each.is_error == (level == "error")]
        others = [each for each in own if [finding.kind for finding in each.findings] != ["lint"]]
        warnings = list(warning_lines(record)) if level == "warning" else []
        own = others if marks and len(others) + len(warnings) + len(marks) <= MOST_ANNOTATIONS else own
        commands = chain(
            _of_failures(level, own, checkout),
            (_command(level, text, title="stoker") for text in warnings),
            (_of_remark(level, each) for each in _each_file_first(marks)),
        )
        yield from islice(commands, MOST_ANNOTATIONS)


def _of_failures(level: str, failures: Sequence[Failure], checkout: Path) -> Iterator[str]:
    shown = failures if len(failures) <= MOST_ANNOTATIONS else failures[: MOST_ANNOTATIONS - 1]
    for failure in shown:
        is_lint = any(finding.kind == "lint" for finding in failure.findings[:1])  # its remarks have the places
        file, line = (None if is_lint else place_of(failure, checkout)) or (None, None)
        message = f"{failure.headline}\n{as_text(failure)}"
        yield _command(level, message, file=file, line=line, title=shorten(failure.who, LONGEST_TITLE))
    if rest := failures[len(shown) :]:
        message = "\n".join(
            f"{failure.who}: {failure.headline}" if failure.findings else failure.headline for failure in rest
        )
        yield _command(level, message, title=counted(len(rest), "more failure"))


def _of_remark(level: str, remark: Remark) -> str:
    return _command(level, remark.message, file=remark.file, line=remark.line, col=remark.column, title=remark.check)


def _each_file_first(remarks: Sequence[Remark]) -> list[Remark]:
    """So that one file's many remarks do not take all the room."""
    turns: defaultdict[str, Iterator[int]] = defaultdict(count)
    return sorted(remarks, key=lambda remark: next(turns[remark.file]))


def _command(level: str, message: str, **properties: str | int | None) -> str:
    given = {key: _data(str(value)) for key, value in properties.items() if value}
    pairs = (f"{key}={value.replace(':', '%3A').replace(',', '%2C')}" for key, value in given.items())
    return f"::{level} {','.join(pairs)}::{_data(shorten(message, LONGEST_MESSAGE))}"


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def step_summary(
    record: RunRecord, failures: Sequence[Failure], room: int = SUMMARY_LIMIT, remarks: Sequence[Remark] = ()
) -> bytes:
    """Whole blocks, the most telling first, for as long as they fit in `room` bytes."""
    page = bytearray()
    for block in _blocks(record, failures, remarks):
        data = f"{block}\n\n".encode()
        if len(page) + len(data) + len(CUT_OFF) > room:
            return bytes(page + CUT_OFF.encode()) if page else b""
        page += data
    return bytes(page)


def _blocks(record: RunRecord, failures: Sequence[Failure], remarks: Sequence[Remark]) -> Iterator[str]:
    """Each is one line of HTML, inside which Markdown is not read."""
    yield f"\n<h2>{MARKS[verdict(record)]} {_code(record.title)}: {tally(record)}</h2>"
    for failure in failures:
        yield f"<h3><code>{_text(failure.headline)}</code></h3>"
        yield f"<pre>{_text(as_text(failure))}</pre>"
    if remarks:
        texts = [shorten(f"{each.file}:{each.line or 1}: {each.message} [{each.check}]") for each in remarks]
        listing = _text("\n".join(some(texts, ROWS_PER_TABLE)))
        yield f"<details><summary>{counted(len(remarks), 'remark')} by linters</summary><pre>{listing}</pre></details>"
    if warnings := "\n".join(warning_lines(record)):
        yield f"<details><summary>Warnings</summary><pre>{_text(warnings)}</pre></details>"
    rows = [
        f"<tr><td>{MARKS[outcome.state]} {record.words.get(outcome.shown_state, outcome.shown_state)}</td>"
        f"<td>{_code(task)}</td><td>{duration(outcome.seconds) if outcome.state != 'skipped' else ''}</td></tr>"
        for task, outcome in sorted(record.outcomes.items(), key=lambda entry: STATES.index(entry[1].state))
    ]
    for start in range(0, len(rows), ROWS_PER_TABLE):
        part = rows[start : start + ROWS_PER_TABLE]
        title = counted(len(rows), "task") if part == rows else f"Tasks {start + 1} to {start + len(part)}"
        yield f"<details><summary>{title}</summary><table>{''.join(part)}</table></details>"


def _text(text: str) -> str:
    return escape(printable(text)).replace("\n", "&#10;")


def _code(text: str) -> str:
    """In code, GitHub makes no links, mentions or emoji."""
    return f"<code>{_text(shorten(text))}</code>"
