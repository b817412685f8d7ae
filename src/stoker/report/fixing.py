"""What `stoker fix` changed, why, and what else it tried."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stoker.authoring.fix.search import Mending


def fix_text(mending: Mending, file: Path, diff: str, log: Path | None) -> Iterator[str]:
    if diff:
        yield f"\n{diff}\n"
    for title, kept in (("Changed", True), ("Also tried", False)):
        if tries := [each for each in mending.tries if each.kept == kept]:
            yield f"{title}:"
            for each in tries:
                yield f"  {each.what}, because {each.why}" if kept else f"  {each.what}: {each.result}; {each.detail}"
    if mending.setback is None:
        yield f"{file} was built from the start, and passed its checks{'' if diff else '; it needed no change'}."
        return
    yield f"Not mended: {mending.ending}. It still fails: {mending.setback.summary}"
    yield from (f"  try: {finding.advice}" for finding in mending.setback.findings[:1])
    if diff:
        yield f"The recipe that came furthest is {file}."
    if log:
        yield f"The log of the last failed try is {log}."


def fix_json(mending: Mending, file: Path, diff: str, log: Path | None) -> dict[str, Any]:
    setback = mending.setback
    return {
        "fixed": setback is None,
        "file": str(file.absolute()) if setback is None or diff else None,
        "diff": diff,
        "tries": mending.tries,
        "reason": mending.ending,
        "findings": setback.findings if setback else [],
        "log": log and str(log.absolute()),
    }
