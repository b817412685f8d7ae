"""Gather what the page shows, and fill in its template."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from stoker import __version__
from stoker.diagnose.model import Line
from stoker.report import findings, style, summary
from stoker.report.failures import Failure, failures
from stoker.report.html import graph
from stoker.report.html.history import SHOWN_TESTS, notable_tests
from stoker.report.html.timeline import critical_path, ticks, timeline
from stoker.report.logs import last_lines, lines_from
from stoker.report.warnings import logged_warnings, own_warnings
from stoker.schedule.record import RunRecord

LINES_AROUND = 40
MARKS = {"passed": "✓", "cached": "↺", "failed": "✗", "cancelled": "■", "skipped": "○", "pending": "…"}


def html_page(record: RunRecord, history: Path | None, clean: Callable[[str], str]) -> bytes:
    """`clean` is applied to every text before it is escaped."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    seconds = summary.elapsed(record)
    templates.filters |= {
        "duration": style.duration,
        "counted": style.counted,
        "shorten": findings.shorten,
        "headline": findings.headline,
        "share": lambda part: f"{100 * part / (seconds or 1):.2f}%",
        "word": lambda state: record.words.get(state, state),
    }
    critical = critical_path(record)
    states = {task.name: "pending" for task in record.tasks} | {n: each.state for n, each in record.outcomes.items()}
    page = templates.get_template("page.html").render(
        record=record,
        outcomes=record.outcomes,
        states=states,
        anchors={task.name: f"task-{number}" for number, task in enumerate(record.tasks)},
        noun="package" if record.kind == "build" else "job",
        verdict=summary.verdict(record),
        counts=summary.counts(record),
        seconds=seconds,
        began=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(record.began)),
        failures=failures(record),
        surroundings=_surroundings,
        tests=notable_tests(record, history),
        shown_tests=SHOWN_TESTS,
        test_counts=sum((Counter((each.tests or {}).get("counts")) for each in record.outcomes.values()), Counter()),
        critical={name: record.outcomes[name].seconds for name in critical},
        timeline=timeline(record, set(critical)),
        ticks=ticks(seconds),
        graph=graph.lay_out(record, critical),
        node_size=(graph.WIDTH, graph.HEIGHT),
        own_warnings=own_warnings(record),
        logged_warnings=logged_warnings(record),
        marks=MARKS,
        version=__version__,
    )
    return page.encode()


def _surroundings(failure: Failure) -> list[Line]:
    """The page outlives the log, which goes with the CI machine."""
    if failure.telling:
        return list(lines_from(failure.first.log, max(failure.telling.number - LINES_AROUND, 1), 2 * LINES_AROUND))
    return last_lines(failure.first.log, 2 * LINES_AROUND)
