"""Put tests in quarantine, see how they fare there, and release them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from shlex import quote

from stoker.ci.assignment import project_of_tests
from stoker.ci.inputs.ancestry import ancestry_of
from stoker.ci.model import Pipeline
from stoker.errors import InputError, StokerError, did_you_mean
from stoker.results import quarantine
from stoker.results.history import open_history
from stoker.results.policy import Acceptance, read_policy
from stoker.results.quarantine import Quarantined
from stoker.results.timeline import PastResult, past_results
from stoker.settings import Settings


class Ward:
    """A policy file, with the history that tells of its tests."""

    def __init__(self, pipeline: Pipeline | None, settings: Settings, named: str | None = None) -> None:
        file = Path(named) if named else (pipeline and pipeline.test_policy) or settings.test_policy
        if file is None:
            hint = 'put test-policy = "quarantine.toml" at the top of stoker.toml, or give --test-policy FILE'
            raise InputError("no policy file is named", hint=hint)
        self.file, self._pipeline = file, pipeline
        self._history = settings.history if settings.history and settings.history.exists() else None

    def project_of(self, job: str) -> str:
        """A shard stands for all its fellows, since its tests move among them."""
        jobs = self._pipeline.jobs.values() if self._pipeline else ()
        known = {name: each for each in jobs if each.tests for name in (each.name, each.suite)}
        if not self._pipeline or job not in known:
            raise InputError(f"there is no test job {job!r}", hint=did_you_mean(job, known))
        return project_of_tests(self._pipeline.name, known[job])

    def admit(
        self,
        tests: Sequence[str],
        owner: str,
        reason: str,
        expires: date,
        project: str | None,
        facts: Mapping[str, str],
    ) -> None:
        if expires < date.today():
            raise InputError(f"{expires} is in the past")
        for text in (*tests, owner, reason):
            if not text.strip() or any("\ud800" <= character <= "\udfff" for character in text):
                raise InputError(f"{text!r} cannot be a test, an owner or a reason")
        if pattern := next((test for test in tests if test.endswith("*")), None):
            raise InputError(f"{pattern!r} is a pattern", hint="give each test's whole name")
        entries = [
            Acceptance(test, reason, expires, dict(facts), project, owner=owner) for test in dict.fromkeys(tests)
        ]
        quarantine.quarantine(self.file, entries)

    def release(self, tests: Sequence[str], project: str | None) -> None:
        held = [entry.test for entry in self._entries() if project in (None, entry.project)]
        for test in tests:
            if test not in held:
                raise InputError(f"{test!r} is not in quarantine", file=self.file, hint=did_you_mean(test, held))
        quarantine.release(self.file, tests, project)

    def _entries(self) -> Sequence[Acceptance]:
        return read_policy(self.file).entries if self.file.exists() else ()

    def standings(self) -> list[Quarantined]:
        entries = self._entries()
        past: dict[str, dict[str, list[PastResult]]] = {}
        if entries and self._history:
            ancestry = ancestry_of(self._pipeline.root if self._pipeline else Path.cwd())
            with open_history(self._history) as history:
                tests = {entry.test for entry in entries}
                for project in {project for test in tests for project in history.projects_with(test)}:
                    past[project] = past_results(history, project, tests, ancestry, runs=2000)
        return [
            quarantine.standing_in_quarantine(
                entry,
                [results[entry.test] for project, results in past.items() if entry.project in (None, project)],
                date.today(),
            )
            for entry in entries
        ]


def propose_releases(pipeline: Pipeline, settings: Settings, say: Callable[[str], None]) -> None:
    with suppress(StokerError, OSError):  # the jobs have said what is wrong with the history
        for each in Ward(pipeline, settings).standings():
            if each.state == "stable":
                command = f"stoker tests quarantine --release {quote(each.test)}"
                say(f"{each.test} is in quarantine, and stable now. {each.evidence} To release it: {command}")
