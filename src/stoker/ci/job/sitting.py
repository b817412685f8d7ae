"""Run a test job's command so that every test gets its turn: in its shard, and after another's crash or hang."""

import re
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stoker.ci.assignment import Assignment
from stoker.ci.ingredients import digest
from stoker.ci.job.agent_notes import AgentNotes, notes_file
from stoker.ci.job.launch import Launch
from stoker.ci.job.steering import Steering
from stoker.ci.job.watchdog import Watchdog
from stoker.errors import StokerError
from stoker.results.joining import combine
from stoker.results.model import Report, Result
from stoker.results.reading import clean_line, log_lines, read_log

MOST_RESUMPTIONS = 20
SURE_HANG_SECONDS = 60  # or a quarter of the job's timeout; a test that has run for less was only unlucky
_RESUMABLE = {"pytest", "gtest", "unittest", "ctest"}
_SURVIVING = {"ctest", "bazel", "meson"}  # a test's crash is not theirs
_PRINTED_BY_ANY_SCRIPT = {"unknown", "automake", "tap"}
_CTEST_TEST = re.compile(r" +Start +(\d+): (.*)|.*Test +#(\d+): ")


class _Leg(Struct):
    """What one start of the runners got through."""

    status: int
    output: Path
    notes: AgentNotes
    console: Report
    fallen: list[Result]  # the tests that ended the runner, or hung


class Sitting:
    def __init__(self, assignment: Assignment, launch: Launch, with_reports: Callable[[Report], Report]) -> None:
        """`with_reports` adds the files that the latest command wrote."""
        self._job, self._launch, self._with_reports = assignment.job, launch, with_reports
        self._steering = Steering(assignment, launch.scratch, launch.env)
        self._is_guarded = self._job.processes == 1
        self._deadline = time.monotonic() + self._job.timeout if self._job.timeout else None
        self.timed_out = ""  # if so, in these words
        self.share: dict[str, Any] | None = None  # what a shard found, and took of it
        self.report = Report("unknown", False)  # of the latest whole run

    def alone(self, command: str) -> tuple[int, Path]:
        """A command that names its tests itself."""
        leg = self._leg(command, command, self._steering.orders(()), {})
        return leg.status, leg.output

    def whole(self, command: str) -> tuple[int, Path]:
        steering = self._steering
        orders = steering.orders(())
        script = steering.script(command, orders) if self._is_guarded else command
        first = self._leg(command, script, orders, steering.environment(orders, is_resumed=False))
        self.report = self._resumed(command, first) if first.fallen else self._report_of(first)
        if steering.shard:
            self.report = self._as_share(first, self.report)
        return first.status, first.output

    def _report_of(self, leg: _Leg) -> Report:
        report = self._with_reports(leg.console)
        return leg.notes.named_in(report) if report is leg.console else report

    def _leg(self, shown: str, script: str, orders: Path, env: dict[str, str]) -> _Leg:
        output, limits = self._launch.next_output, (self._deadline, self._job.test_timeout)
        dog = Watchdog(output, notes_file(orders), *(limits if self._is_guarded else (None, None)))
        with dog.on_guard(lambda: bool(_cut_off(output, AgentNotes(orders), killed=True)[1])):
            status, output = self._launch(shown, script, env)
        notes = AgentNotes(orders)
        console, fallen = _cut_off(output, notes, killed=dog.stalled is not None)
        leg = _Leg(status, output, notes, console, fallen)
        return leg if dog.stalled is None else self._ended_by_us(leg, dog.stalled)

    def _ended_by_us(self, leg: _Leg, seconds: float) -> _Leg:
        limit, last = self._job.timeout or 0, leg.fallen[-1] if leg.fallen else None
        is_late = bool(self._deadline and time.monotonic() > self._deadline)
        has_hung = not is_late or seconds >= min(limit / 4, SURE_HANG_SECONDS)
        tests = [test for test in leg.console.tests if test is not last]
        hung = []
        if last and has_hung:
            message = f"it was ended after {seconds:.0f} s"
            hung = [replace(last, way="timeout", message=message, time=seconds)]
        if is_late and not self.timed_out:
            self.timed_out = f"timed out after {limit:g} s" + (f", in {last.id}" if last else "")
            self._deadline = time.monotonic() + self._job.overtime * bool(hung)
        self._launch.log.line(f"== {f'{hung[0].id} hung' if hung else 'the time is up'}, so the command was ended")
        console = replace(leg.console, tests=(*tests, *hung))
        return replace(leg, console=console, fallen=[*leg.fallen[:-1], *hung])

    def _resumed(self, command: str, first: _Leg) -> Report:
        legs = [first]
        while (last := legs[-1]).fallen and len(legs) <= MOST_RESUMPTIONS and self._may_resume(last):
            done = {test.id for each in legs for test in each.console.tests}
            if (leg := self._resume(command, done)) is None:
                break
            console = leg.notes.named_in(leg.console)
            console = replace(console, tests=tuple(test for test in console.tests if test.id not in done))
            if console.runner == "unknown" and not leg.status:  # nothing was left
                console = Report(last.console.runner, True)
            legs.append(replace(leg, console=console, fallen=[t for t in leg.fallen if t.id not in done]))
        *cut, end = (each.console for each in legs)
        earlier = [replace(each, complete=True, problems=(), unnamed=_without_not_run(each)) for each in cut]
        whole = combine([*earlier, replace(end, runner=first.console.runner)])
        told = [f"{t.id} {'hung' if t.way == 'timeout' else 'crashed'}" for each in legs for t in each.fallen]
        has_gone_on = whole.complete and any(each.console.tests for each in legs[1:])
        problem = ", ".join(told) + ", and the other tests ran after it" * has_gone_on
        return replace(whole, problems=(problem, *whole.problems))

    def _may_resume(self, leg: _Leg) -> bool:
        has_time = self._deadline is None or time.monotonic() < self._deadline
        return self._is_guarded and has_time and _RESUMABLE.issuperset(leg.console.runner.split("+"))

    def _resume(self, command: str, done: Collection[str]) -> _Leg | None:
        orders = self._steering.orders(done)
        if (script := self._steering.resumption(command, orders)) is None:
            return None
        env = self._steering.environment(orders, is_resumed=True)
        leg = self._leg(f"{command}  # the remaining tests", script, orders, env)
        return leg if leg.notes.listings else None

    def _as_share(self, first: _Leg, report: Report) -> Report:
        """A shard may run no test only if it has seen that there are tests for the others."""
        shard, listings = self._steering.shard, first.notes.listings
        assert shard
        steered, seen = {note.runner for note in listings}, set(first.console.runner.split("+"))
        if "gtest" in seen:
            steered.add("gtest")  # inside a script, it follows its own variables
        unsteered = seen - steered - _PRINTED_BY_ANY_SCRIPT
        if (unsteered or not steered) and (report.tried or not (first.status or unsteered)):
            raise StokerError(
                f"stoker could not split the tests{''.join(f' of {name}' for name in sorted(unsteered)[:1])}, "
                "so each shard would run them all",
                hint="call pytest, unittest, ctest, bazel or a GoogleTest program from the job, outside any container; "
                "or split them yourself by $MATRIX_SHARD and $SHARD_COUNT",
            )
        listed, chosen = (sum(getattr(note, field) for note in listings) for field in ("listed", "chosen"))
        self.share = {"listed": listed, "chosen": chosen, "list": digest([note.digest for note in listings])[:16]}
        # GoogleTest gives its first test to the first shard, which therefore speaks for all.
        has_others = listed > chosen or (not listings and shard.index > 1 and "gtest" in steered)
        if report.runner == "unknown" and has_others and not (chosen or first.status):
            report = Report("+".join(sorted(steered)), True)
        return replace(report, has_other_shards=has_others)


def _without_not_run(report: Report) -> dict[Any, int]:
    return {outcome: count for outcome, count in report.unnamed.items() if outcome != "not_run"}


def _cut_off(output: Path, notes: AgentNotes, *, killed: bool) -> tuple[Report, list[Result]]:
    """What the console says, and the tests that began and never ended."""
    report = read_log(output)
    if notes.running:
        report = notes.up_to_the_end(report)
        return report, [report.tests[-1]]
    if report.complete:
        return report, []
    if _SURVIVING.isdisjoint(report.runner.split("+")):
        return report, [test for test in report.failed if test.way in ("crash", "timeout")]
    if killed and (name := _longest_in_ctest(output)):
        fallen = Result(name, "failed", None, 1, 1, "timeout")
        return replace(report, tests=(*report.tests, fallen)), [fallen]
    return report, []


def _longest_in_ctest(output: Path) -> str | None:
    running: dict[str, str] = {}
    for found in filter(None, map(_CTEST_TEST.match, map(clean_line, log_lines(output)))):
        if found[1]:
            running[found[1]] = found[2]
        else:
            running.pop(found[3], None)
    return next(iter(running.values()), None)
