"""History as JSON lines, for sites that pool their results. It holds names, outcomes and machine facts; no output."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import msgspec

from stoker.errors import InputError
from stoker.results.history import History, StoredRun
from stoker.system.logs import LogSource, lines_in

FORMAT, VERSION = "stoker-test-history", 1
MAX_LINE = 2**30


class _ExportHeader(msgspec.Struct):
    format: str
    version: int
    runs: int = 0


def export_runs(history: History, projects: Iterable[str], file: BinaryIO, since: int = 0) -> int:
    """The runs recorded from `since` on, in microseconds since 1970. Gives their number."""
    chosen = list(projects)
    count = sum(1 for project in chosen for _ in history.runs(project, since))
    file.write(msgspec.json.encode(_ExportHeader(FORMAT, VERSION, count)) + b"\n")
    for project in chosen:
        for run in history.stored_runs(project, since):
            file.write(msgspec.json.encode(run) + b"\n")
    return count


def read_runs(source: LogSource) -> Iterator[StoredRun]:
    """Raises on a bad line or an early end; inside `open_history`, nothing is then imported."""
    lines, name = lines_in(source.pieces(), MAX_LINE), source.name
    header = _header(next(lines, ""), name)
    count = 0
    for number, line in enumerate(lines, 2):
        if not line.strip():
            continue
        try:
            run = msgspec.json.decode(line, type=StoredRun)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise InputError(source.damage or f"this is not an exported run: {error}", file=name, line=number) from None
        count += 1
        yield run
    if source.damage or count < header.runs:
        cause = source.damage or f"the export ends after {count} of {header.runs} runs"
        raise InputError(cause, file=name, hint="copy it again")


def _header(line: str, name: str) -> _ExportHeader:
    try:
        header = msgspec.json.decode(line, type=_ExportHeader)
    except (msgspec.MsgspecError, RecursionError):
        header = None
    if header is None or header.format != FORMAT:
        hint = "`stoker tests export` writes one; a runner's report goes to `stoker tests record`"
        raise InputError("this is not an exported test history", file=name, line=1, hint=hint)
    if header.version > VERSION:
        cause = f"the export has version {header.version}; this stoker reads {VERSION}"
        raise InputError(cause, file=name, line=1, hint="upgrade stoker")
    return header
