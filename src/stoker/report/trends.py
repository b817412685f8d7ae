"""`stoker tests report` for a terminal, and its page."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from stoker.errors import InputError
from stoker.report.publish import cleaner, refuse_unwritable
from stoker.report.style import inert, short_time
from stoker.results.rates import counted, percent
from stoker.results.trends import JobOnCommit, Trends

SHOWN_TESTS = 10


def write_trends_page(trends: Trends, file: Path, history: Path) -> None:
    from stoker.report.html.trends import trends_page

    if file.exists() and file.samefile(history):
        raise InputError("the page would replace the history", file=file)
    refuse_unwritable("--html", file)
    file.write_bytes(trends_page(trends, cleaner(os.environ)))


def trends_text(trends: Trends, page: Path | None) -> str:
    lines = [*_sections(trends), *(["", f"report: {page}"] if page else [])]
    return "\n".join(map(inert, lines))


def _sections(trends: Trends) -> Iterator[str]:
    if not trends.commits:
        yield "no tests are recorded"
        return
    rows = [
        [commit.revision, *(_cell(commit.jobs.get(job)) for job in trends.jobs), commit.subject[:60]]
        for commit in trends.commits
    ]
    yield from _aligned([["commit", *trends.jobs, ""], *rows])
    lists = {
        ("Failing or undecided", "failing"): [[each.verdict, each.id, each.project] for each in trends.failing],
        ("Flakiest", "flakiest"): [
            [
                f"{percent(each.rate.estimate)} of {counted(each.rate.trials, 'run')}" if each.rate else "",
                each.id,
                each.project,
            ]
            for each in trends.flakiest
        ],
        ("Got slower", "slower"): [
            [
                f"{short_time(each.before or 0)} to {short_time(each.seconds)}",
                f"since {each.since}",
                each.id,
                each.project,
            ]
            for each in trends.slower
        ],
        ("Slowest", "slowest"): [[short_time(each.seconds), each.id, each.project] for each in trends.slowest],
    }
    for (title, name), tests in lists.items():
        part = f" ({SHOWN_TESTS} of {trends.totals[name]:,})" * (len(tests) > SHOWN_TESTS)
        yield from ("", f"{title}{part}:{'' if tests else ' none'}")
        yield from (f"  {line}" for line in _aligned(tests[:SHOWN_TESTS]))


def _cell(job: JobOnCommit | None) -> str:
    if job is None:
        return "-"
    return f"{len(job.failed)} failed" if job.failed else f"{len(job.flaky)} flaky" if job.flaky else "passed"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [min(max(map(len, column)), 70) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
