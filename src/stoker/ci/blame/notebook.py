"""Put what an experiment found into the history."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from stoker.ci.assignment import project_of_tests
from stoker.ci.inputs.ancestry import origin_of
from stoker.ci.model import Job, Pipeline
from stoker.errors import StokerError
from stoker.results.history import open_history, stored_run
from stoker.results.lineage import DIGITS
from stoker.results.model import Report, Result
from stoker.settings import Settings
from stoker.store.permissions import site_umask
from stoker.system.secrets import Secrets


class Notebook(NamedTuple):
    pipeline: Pipeline
    job: Job
    machine: Mapping[str, str]
    settings: Settings

    def note(self, results: Sequence[Result], revision: str) -> None:
        """A history that can't be written is no reason to withhold the answer."""
        if not (results and (file := self.settings.history)):
            return
        commit, plus, edits = revision.partition("+")
        project, job = Secrets().hide_in((project_of_tests(self.pipeline.name, self.job), self.job.name))
        report = Report("experiment", False, tuple(results))
        run = stored_run(report, project, commit[:DIGITS] + plus + edits, self.machine, None)
        facts = replace(run.facts, job=job, origin=origin_of(self.pipeline.root, commit), is_experiment=True)
        with suppress(StokerError, OSError), site_umask(self.settings), open_history(file, create=True) as history:
            history.add([replace(run, facts=facts)])

    def blame(self, tests: Collection[str], revision: str) -> None:
        if tests and (file := self.settings.history):
            project, job = Secrets().hide_in((project_of_tests(self.pipeline.name, self.job), self.job.name))
            with suppress(StokerError, OSError), site_umask(self.settings), open_history(file, create=True) as history:
                history.blame(project, job, revision, tests)
