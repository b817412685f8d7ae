"""Make one report of several runs: of different suites, or of one suite and its reruns."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from stoker.results.model import UNTRIED, Outcome, Report, Result, add_attempt
from stoker.results.naming import console_ids


def of_one_log(runs: list[Report]) -> Report:
    return combine(_with_reruns_merged(_without_quotations(runs)))


def combine(runs: Sequence[Report]) -> Report:
    """One report for all the runs in a log, or in several files. A pass in one excuses no failure in another."""
    if not runs:
        return Report("unknown", False, problems=("no test run was found",))
    unnamed: Counter[Outcome] = Counter()
    for run in runs:
        unnamed.update(run.unnamed)
    directories = {run.directory for run in runs}
    whole = Report(
        "+".join(dict.fromkeys(run.runner for run in runs)),
        all(run.complete for run in runs),
        tuple(test for run in runs for test in run.tests),
        dict(unnamed),
        tuple(dict.fromkeys(problem for run in runs for problem in run.problems)),
        directories.pop() if len(directories) == 1 else None,
        tuple(name for run in runs for name in run.passed_alone),
    )
    return with_distinct_names(whole)


def with_report_files(console: Report, files: Sequence[Report]) -> Report:
    """The files name every test, which the console may not. But only the console shows that a runner stopped."""
    if not files:
        return console
    # If the script has retried its failures, a later file holds their second attempts.
    whole = combine(_with_reruns_merged(files) if console.flaky else files)
    if console.runner == "unknown" or (console.runner == "automake" and not console.complete):
        return whole
    problems = [*whole.problems, *console.problems]
    if console.counts["failed"] > whole.counts["failed"]:
        problems.append("the output shows failed tests that the reports lack")
        if console.runner == whole.runner == "gtest":  # such as a suite's set-up, which older versions leave out
            named = {test.id for test in whole.tests}
            whole = replace(whole, tests=(*whole.tests, *(test for test in console.failed if test.id not in named)))
    complete = whole.complete and console.complete
    whole = replace(whole, directory=console.directory, console_ids=console_ids(console, whole))
    return replace(whole, complete=complete, problems=tuple(dict.fromkeys(problems)))


def _without_quotations(runs: list[Report]) -> list[Report]:
    """EasyBuild quotes a failed command's output a second time: a run that failed, and those around it."""
    prints = [(run.runner, *((t.id, t.outcome, t.time) for t in run.tests), *run.unnamed.items()) for run in runs]
    latest: dict[object, int] = {}
    quoted: set[int] = set()
    for index, run in enumerate(runs):
        distance = index - latest.get(prints[index], index)
        latest[prints[index]] = index
        fails_anew = bool(distance) and _is_rerun(run, runs[index - 1]) and not runs[index - 1].failed
        if distance and run.failed and run.runner != "automake" and index not in quoted and not fails_anew:
            for around in (range(index, len(runs)), range(index - 1, max(index - distance, distance - 1), -1)):
                for at in around:
                    if prints[at] != prints[at - distance]:
                        break
                    quoted.add(at)
    return [run for index, run in enumerate(runs) if index not in quoted]


def _with_reruns_merged(runs: Sequence[Report]) -> list[Report]:
    kept: list[Report] = []
    in_company: Report | None = None  # the last suite, if it was rerun in part, without what passed then
    for run in runs:
        if kept and _is_rerun(kept[-1], run):
            suite = kept[-1]
            in_company = merge_rerun(in_company or suite, replace(run, tests=run.failed))
            alone = [test.id for test in run.tests if test.outcome != "failed" and run.size < suite.size]
            kept[-1] = replace(merge_rerun(suite, run), passed_alone=(*suite.passed_alone, *alone))
        elif in_company and _is_whole_rerun(in_company, run):
            kept[-1], in_company = merge_whole_rerun(in_company, run), None
        else:
            kept.append(run)
            in_company = None
    return kept


def _is_whole_rerun(first: Report, second: Report) -> bool:
    is_as_large = second.size == first.size or (second.size > first.size and not first.complete)
    names_agree = second.unnamed or {test.id for test in first.failed} <= {test.id for test in second.tests}
    return (first.runner, first.directory) == (second.runner, second.directory) and is_as_large and bool(names_agree)


def _is_rerun(first: Report, second: Report) -> bool:
    """A run of nothing but what has just failed, as by `ctest || ctest --rerun-failed`."""
    same_place = (first.runner, first.directory) == (second.runner, second.directory)
    if first.runner in ("automake", "tap"):  # the next program may well have a test of the same name or number
        return False
    if not (same_place and second.complete and second.tests) or second.unnamed or second.problems:
        return False
    return {test.id for test in second.tests} <= {test.id for test in first.failed}


def with_distinct_names(report: Report) -> Report:
    """Number the tests that share a name, so that one's pass never hides another's failure."""
    if len({test.id for test in report.tests}) == len(report.tests):
        return report
    seen: Counter[str] = Counter()
    tests: list[Result] = []
    for test in report.tests:
        seen[test.id] += 1
        tests.append(test if seen[test.id] == 1 else replace(test, id=f"{test.id} #{seen[test.id]}"))
    return replace(report, tests=tuple(tests))


def merge_rerun(first: Report, rerun: Report) -> Report:
    """Add a rerun's attempts to the tests that had failed. A test that the rerun does not name stays failed."""
    again = {test.id: test for test in rerun.tests}
    tests = tuple(
        add_attempt(test, again[test.id]) if test.outcome == "failed" and test.id in again else test
        for test in first.tests
    )
    return replace(first, tests=tests)


def merge_whole_rerun(first: Report, rerun: Report) -> Report:
    """The results of a second run of the whole suite, with the first run's attempts at the tests that ever failed."""
    earlier = {test.id: test for test in first.tests if test.outcome not in UNTRIED}

    def joined(test: Result) -> Result:
        before = earlier.pop(test.id, None)
        return before if before and not (before.failed_attempts or test.failed_attempts) else add_attempt(before, test)

    tests = [joined(test) for test in rerun.tests]
    unmentioned = [test for test in earlier.values() if test.failed_attempts]
    unnamed = Counter(rerun.unnamed)
    # A runner that names only its failures has passed these, unless it skipped more than before.
    if not unnamed["failed"] and rerun.tried >= first.tried and unnamed["passed"] >= len(unmentioned):
        unmentioned = [add_attempt(test, Result(test.id, "passed")) for test in unmentioned]
        unnamed["passed"] -= len(unmentioned)
    return replace(rerun, tests=(*tests, *unmentioned), unnamed=dict(+unnamed))


def without_passes_alone(report: Report) -> Report:
    """As if the tests that passed only alone had not run again."""
    tests = tuple(
        replace(test, outcome="failed", attempts=test.failed_attempts)
        if test.outcome == "flaky" and test.id in report.passed_alone
        else test
        for test in report.tests
    )
    return replace(report, tests=tests)
