"""Test reports and verdicts as text for a terminal, and as JSON."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from stoker.results.model import Report, Result
from stoker.results.rates import counted
from stoker.results.stress import Stressed

if TYPE_CHECKING:
    from stoker.results.verdicts import Verdict

JSON_VERSION = 1
SHOWN = 20  # of each kind, unless everything is asked for
STOPPED = {"runs": "--max-runs", "time": "--max-time", "interrupt": "an interrupt"}


def report_json(report: Report) -> dict[str, object]:
    return {"green": report.green, "counts": report.counts, **msgspec.structs.asdict(report)}


def report_text(report: Report, *, everything: bool = False) -> str:
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in report.counts.items() if count)
    lines = [f"{report.runner}: {counts or 'no tests'}{'' if report.complete else ' (incomplete)'}"]
    lines += [f"  {problem}" for problem in report.problems]
    for tests in (report.failed, report.flaky):
        shown = tests if everything else tests[:SHOWN]
        lines += [line for test in shown for line in ("", *_failure(test))]
        lines += _more(len(tests) - len(shown))
    if unnamed := report.unnamed.get("failed", 0) + report.unnamed.get("flaky", 0):
        lines += ["", f"The output does not name {unnamed} of the failed or flaky tests."]
    if everything:
        lines += ["", *(f"{test.outcome:9} {test.id}" for test in report.tests if not test.failed_attempts)]
    return _printable("\n".join(lines))


def _failure(test: Result) -> Iterator[str]:
    attempts = f"failed {test.failed_attempts} of {test.attempts} attempts" if test.attempts > 1 else None
    details = ", ".join(filter(None, [test.way, attempts, f"line {test.lines[0]}" if test.lines else None]))
    yield f"{test.outcome}: {test.id} ({details})"
    yield from (f"  | {line[:200]}" for line in list(filter(str.strip, test.message.splitlines()))[:6])
    cases = [case.id for case in test.cases if case.outcome == "failed"]
    yield from (f"  failed case: {name}" for name in cases[:SHOWN])
    if test.numeric:
        yield f"  {test.numeric.verdict}: {test.numeric.explanation}"
        if bound := test.numeric.bound:
            yield f"  {bound.parameter}={bound.proposed:g} covers this run; recorded runs give a safer bound"


def recorded_text(report: Report, revision: str, *, new: bool) -> str:
    if not new:
        return "this report is recorded already; if it is from another run, give that an id with --run"
    text = f"recorded {counted(len(report.tests), 'test')} on revision {revision}"
    if unnamed := sum(report.unnamed.values()):
        text += f"; {unnamed:,} more are not named (a verbose log or JUnit XML names them)"
    return text + ("" if report.complete else "; the run is incomplete")


def stress_text(found: Stressed, failed_tests: Counter[str], first_failure: Path | None, margin: float) -> str:
    lines = [f"failed {found.rate.failures} of {counted(found.rate.trials, 'run')}: {found.rate}"]
    lines += [f"  {count:4} x {name}" for name, count in failed_tests.most_common(SHOWN)]
    if found.stopped_by in STOPPED:
        lines.append(f"stopped by {STOPPED[found.stopped_by]} before the rate was known to +-{margin:g}%")
    if first_failure:
        lines.append(f"output of the first failure: {first_failure}")
    return _printable("\n".join(lines))


def verdicts_text(verdicts: Sequence["Verdict"], *, everything: bool = False) -> str:
    counts = Counter(verdict.verdict for verdict in verdicts)
    lines = [", ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "no tests are recorded"]
    for kind, count in counts.items():
        if kind == "stable" and not everything:
            continue
        shown = [verdict for verdict in verdicts if verdict.verdict == kind][: None if everything else SHOWN]
        for verdict in shown:
            lines += ["", f"{kind}: {verdict.id}" + (f" ({verdict.project})" if verdict.project else "")]
            lines += textwrap.wrap(
                verdict.evidence, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
            )
        lines += _more(count - len(shown))
    return _printable("\n".join(lines))


def _more(count: int) -> list[str]:
    return ["", f"{count:,} more: --all shows them"] if count else []


def _printable(text: str) -> str:
    """Names and messages come from logs and from other sites, and must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
