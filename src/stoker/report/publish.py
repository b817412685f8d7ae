"""Write the reports that were asked for. Each format is imported only then."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

from stoker.errors import InputError
from stoker.report.style import inert, printable, say
from stoker.schedule.record import RunRecord
from stoker.settings import Settings
from stoker.system.secrets import Secrets


def check_destinations(settings: Settings) -> None:
    """Refuse now what could not be written when the run is over. An earlier report stays as it is."""
    if settings.junit and settings.html and os.path.realpath(settings.junit) == os.path.realpath(settings.html):
        raise InputError("--junit and --html name the same file", file=settings.html)
    for option, path in (("--junit", settings.junit), ("--html", settings.html)):
        if path:
            refuse_unwritable(option, path)


def refuse_unwritable(option: str, path: Path) -> None:
    try:
        _try_writing(path)
    except OSError as error:
        reason = "a file stands where its folder should be" if isinstance(error, FileExistsError) else error.strerror
        hint = f"give {option} the name of a file in a folder that you may write to"
        raise InputError(f"cannot write the report: {reason}", file=path, hint=hint) from None


def _try_writing(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_fifo():  # closing it would end its reader
        return
    is_new = not os.path.lexists(path)
    path.open("ab").close()
    if is_new:
        path.unlink()


def publish(record: RunRecord, settings: Settings, stream: TextIO, environment: Mapping[str, str]) -> bool:
    """False if a report could not be written; the others still are."""
    complete, lines = True, []
    for path, render in _files(record, settings, environment):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)  # a job may have cleaned it away
            path.write_bytes(render())
        except OSError as error:
            lines.append(inert(f"error: the report {path} was not written: {error.strerror}"))
            complete = False
        else:
            lines.append(inert(f"report: {path}"))
    if environment.get("GITHUB_ACTIONS") or environment.get("GITHUB_STEP_SUMMARY"):
        lines += _to_github(record, environment)
    say(lines, stream)
    return complete


def _files(
    record: RunRecord, settings: Settings, environment: Mapping[str, str]
) -> Iterator[tuple[Path, Callable[[], bytes]]]:
    if settings.junit:
        from stoker.report.junit import junit_xml

        yield settings.junit, lambda: junit_xml(record, cleaner(environment))
    if settings.html:
        from stoker.report.html.page import html_page

        yield settings.html, lambda: html_page(record, settings.history, cleaner(environment))


def cleaner(environment: Mapping[str, str]) -> Callable[[str], str]:
    """A CI service hides its secrets in what is printed, but not in the files that a run uploads."""
    secrets = Secrets(environment)
    return lambda text: printable(secrets.hide(text))


def _to_github(record: RunRecord, environment: Mapping[str, str]) -> Iterator[str]:
    from stoker.report import github
    from stoker.report.failures import failures
    from stoker.report.remarks import remarks_of

    checkout = Path(environment.get("GITHUB_WORKSPACE") or ".")
    found, remarks = failures(record), remarks_of(record, checkout)
    if environment.get("GITHUB_ACTIONS", "false") not in ("", "false"):
        yield from github.annotations(record, found, checkout, remarks)
    if path := environment.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "ab") as file:
                file.write(github.step_summary(record, found, github.SUMMARY_LIMIT - os.path.getsize(path), remarks))
        except OSError as error:
            yield inert(f"warning: the step summary {path} was not written: {error.strerror}")
