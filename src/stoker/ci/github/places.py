"""Where each job runs on GitHub, and what is set up there first."""

import json
from functools import cached_property
from typing import Any, NamedTuple

from stoker.ci.ingredients import digest
from stoker.ci.model import GitHubSettings, Job, Pipeline
from stoker.errors import InputError

RUNNER = ("ubuntu-latest",)
Step = dict[str, Any]


class JobPlace(NamedTuple):
    runner: tuple[str, ...]  # empty: the pipeline's, or the one for GPUs
    container: dict[str, str]
    setup: dict[str, Step]  # beyond the pipeline's, by their hashes


def step_id(value: object) -> str:
    return digest(json.dumps(value))[:12]


class JobPlaces:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.usual = JobPlace((), pipeline.github.container, {})
        self.of: dict[str, JobPlace] = {}
        self._makers: dict[str, dict[str, Job]] = {}  # the nearest jobs with outputs above each
        for job in pipeline.jobs.values():
            needs = [pipeline.jobs[need] for need in job.needs]
            makers = ({need.name: need} if need.outputs else self._makers[need.name] for need in needs)
            self._makers[job.name] = {name: maker for each in makers for name, maker in each.items()}
            self.of[job.name] = self._place(job)

    def _place(self, job: Job) -> JobPlace:
        """The outputs of a job hold only where its tools are, so their users get its set-up too."""
        container = job.github.container or self.usual.container
        steps: list[Step] = []
        for name in self._makers[job.name]:
            if self.of[name].container.get("image") != container.get("image"):
                cause = f"the job {job.name!r} needs the outputs of {name!r}, which runs in another container"
                hint = "outputs do not pass from one system to another; give both jobs the same container"
                raise InputError(cause, file=self.pipeline.file, line=job.line, hint=hint)
            steps += [step for step in self.of[name].setup.values() if step not in steps]
        steps += [step for step in job.github.setup if step not in steps]
        # A key covers the steps before it, so one list of steps for a stage keeps the order of each of its jobs.
        return JobPlace(job.github.runner, container, {step_id(steps[:n]): step for n, step in enumerate(steps, 1)})

    def is_usual(self, name: str) -> bool:
        """Only then can the job that asks the cache speak for it."""
        return self.of[name] == self.usual

    def guards_elsewhere(self, name: str) -> list[str]:
        """Its needs that make nothing and run in another place. To repeat them here would test something else."""
        above = self.pipeline.with_needs({name}) if self.is_used else ()
        return [job.name for job in above if not job.outputs and self.of[job.name] != self.of[name]]

    @cached_property
    def is_used(self) -> bool:
        return any(job.github != GitHubSettings() for job in self.pipeline.jobs.values())
