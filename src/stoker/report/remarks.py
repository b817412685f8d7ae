"""What linters said in the jobs of a run, each once, at its place in the checkout."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stoker.diagnose.linters import Remark, read_lint
from stoker.errors import StokerError
from stoker.report.places import folders_of
from stoker.schedule.record import RunRecord


def remarks_of(record: RunRecord, checkout: Path) -> list[Remark]:
    """Errors first. It is an error only in a job that failed the run."""
    top, forgiven = Path(os.path.realpath(checkout)), record.forgiven
    found: dict[tuple[str, int, str, str], Remark] = {}
    for task, outcome in record.outcomes.items() if record.kind == "pipeline" else ():
        remarks: list[Remark] = []
        with suppress(StokerError, OSError):
            remarks = read_lint(outcome.log).remarks if outcome.log else []
        folders = folders_of(outcome.log) if remarks else []
        files = {name: _in_checkout(name, folders, top) for name in {each.file for each in remarks}}
        is_red = outcome.state == "failed" and task not in forgiven
        for each in remarks:
            if file := files[each.file]:
                key = (file, each.line, each.check, each.message)
                if not (key in found and found[key].is_error):
                    found[key] = replace(each, file=file, is_error=each.is_error and is_red)
    return sorted(found.values(), key=lambda each: not each.is_error)


def _in_checkout(name: str, folders: list[Path], top: Path) -> str | None:
    files = (Path(os.path.realpath(folder / name)) for folder in folders)
    return next(
        (str(file.relative_to(top)) for file in files if file.is_relative_to(top) and os.path.isfile(file)), None
    )
