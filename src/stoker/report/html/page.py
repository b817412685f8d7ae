"""Gather what the page shows, and fill in its template."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from stoker.ci.cache.reasons import NEVER_PASSED, NOT_IN_CACHE
from stoker.diagnose.model import Line
from stoker.report import style, summary
from stoker.report.failures import Failure, failures
from stoker.report.html import graph
from stoker.report.html.history import BLAMES, SHOWN_TESTS, notable_tests
from stoker.report.html.logs import held_logs
from stoker.report.html.rendering import page_templates
from stoker.report.html.timeline import critical_path, ticks, timeline
from stoker.report.logs import last_lines, lines_from
from stoker.report.warnings import logged_warnings, own_warnings
from stoker.schedule.record import RunRecord

LINES_AROUND = 40


def html_page(record: RunRecord, history: Path | None, clean: Callable[[str], str]) -> bytes:
    """`clean` is applied to every text before it is escaped."""
    templates = page_templates(clean)
    seconds = summary.elapsed(record)
    templates.filters |= {
        "test_tally": style.tally_of_tests,
        "share": lambda part: f"{100 * part / (seconds or 1):.2f}%",
        "word": lambda state: record.words.get(state, state),
    }
    critical = critical_path(record)
    states = {task.name: "pending" for task in record.tasks} | {n: each.state for n, each in record.outcomes.items()}
    tests = notable_tests(record, history)
    page = templates.get_template("page.html").render(
        record=record,
        outcomes=record.outcomes,
        states=states,
        anchors={task.name: f"task-{number}" for number, task in enumerate(record.tasks)},
        noun="package" if record.kind == "build" else "job",
        verdict=summary.verdict(record),
        counts=summary.counts(record),
        seconds=seconds,
        failures=failures(record),
        surroundings=_surroundings,
        tests=tests,
        blames=BLAMES,
        blamed=Counter(
            "flaky" if test.chief.status == "flaky" else test.chief.test.blame
            for test in tests
            if record.kind == "pipeline" and test.chief.status in ("failed", "flaky")
        ),
        forgiven=record.forgiven,
        saved=sum(max(each.saved - each.seconds, 0) for each in record.outcomes.values()),
        vague_reasons=(NEVER_PASSED, NOT_IN_CACHE),
        logs=held_logs(record),
        shown_tests=SHOWN_TESTS,
        test_counts=sum((Counter((each.tests or {}).get("counts")) for each in record.outcomes.values()), Counter()),
        critical={name: record.outcomes[name].seconds for name in critical},
        timeline=timeline(record, set(critical)),
        ticks=ticks(seconds),
        graph=graph.lay_out(record, critical),
        node_size=(graph.WIDTH, graph.HEIGHT),
        own_warnings=own_warnings(record),
        logged_warnings=logged_warnings(record),
    )
    return page.encode()


def _surroundings(failure: Failure) -> list[Line]:
    """These may lie in the part of a long log that the page leaves out."""
    if failure.telling:
        return list(lines_from(failure.first.log, max(failure.telling.number - LINES_AROUND, 1), 2 * LINES_AROUND))
    return last_lines(failure.first.log, 2 * LINES_AROUND)
