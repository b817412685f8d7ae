"""Find the commit that broke a test of a pipeline."""

from collections.abc import Sequence
from contextlib import closing, suppress

from stoker.api.pipelines import supply_needs
from stoker.ci.assignment import project_of_tests
from stoker.ci.blame.bench import Bench
from stoker.ci.blame.bisecting import Bisected, Bisector, commit_named, commits_between
from stoker.ci.blame.notebook import Notebook
from stoker.ci.blame.workshop import Workshop, interruptible
from stoker.ci.inputs import keys
from stoker.ci.model import Job, Pipeline
from stoker.ci.state.folder import only_run
from stoker.errors import InputError, StokerError, did_you_mean
from stoker.report.console import remark, warn
from stoker.results.bisection import Bisection
from stoker.results.history import RunFacts, open_history
from stoker.results.machine import machine_facts
from stoker.results.model import Result
from stoker.settings import Settings


def bisect_test(
    pipeline: Pipeline, test: str, settings: Settings, *, good: str, bad: str, job: str | None, max_runs: int
) -> Bisected:
    """Only commits are tried; edits that are not committed have no part in it."""
    good, bad = commit_named(pipeline.root, good), commit_named(pipeline.root, bad)
    search = Bisection(good, commits_between(pipeline.root, good, bad))
    jobs = _test_jobs(pipeline, job)
    with only_run(pipeline.root, warn), interruptible(), closing(Workshop(pipeline, settings, "bisect.log")) as shop:
        latest = _latest_runs(pipeline, jobs, test, settings)
        jobs.sort(key=lambda each: latest[each.name][0] if each.name in latest else (False, 0), reverse=True)
        bisector = Bisector(Bench(shop, supply_needs, "bisect"), test, search, max_runs, remark)
        found = bisector.run([each.name for each in jobs])
        if found.first_bad:
            chosen = pipeline.jobs[found.job]
            machine = machine_facts() | keys.setup_of(chosen, ())
            if found.job in latest and "setup" in (theirs := latest[found.job][1].machine):
                machine["setup"] = theirs["setup"]
            _note(Notebook(pipeline, chosen, machine, settings), bisector)
    return found


def _test_jobs(pipeline: Pipeline, named: str | None) -> list[Job]:
    jobs = [job for job in pipeline.jobs.values() if job.tests]
    if chosen := [job for job in jobs if named in (None, job.name, job.group)]:
        return chosen
    if named is None:
        raise InputError("no job has tests", file=pipeline.file, hint="give one `tests = true`, or its `reports`")
    hint = did_you_mean(named, [job.name for job in jobs])
    raise InputError(f"there is no test job {named!r}", file=pipeline.file, hint=hint)


def _latest_runs(
    pipeline: Pipeline, jobs: Sequence[Job], test: str, settings: Settings
) -> dict[str, tuple[tuple[bool, int], RunFacts]]:
    """For each job that has had the test: whether it failed in its last run and when that was, and that run."""
    latest = {}
    with suppress(StokerError, OSError), open_history(settings.history or "") as history:
        holders = history.projects_with(test)
        for job in jobs:
            if (project := project_of_tests(pipeline.name, job)) in holders:
                names = history.names(project)
                for run, _, facts in [row for row in history.runs(project) if row[2].job in ("", job.name)][-1:]:
                    has_failed = any(names[each] == test and detail.failures for each, detail in history.details(run))
                    latest[job.name] = (has_failed, facts.recorded), facts
    return latest


def _note(notebook: Notebook, bisector: Bisector) -> None:
    search = bisector.search
    for commit, runs in search.runs.items():
        if commit not in bisector.absent:
            failures = search.failures[commit]
            outcome = "failed" if failures == runs else "flaky" if failures else "passed"
            notebook.note([Result(bisector.test, outcome, None, runs, failures)], commit)  # type: ignore[arg-type]
