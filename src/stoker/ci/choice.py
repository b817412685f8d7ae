"""Which jobs of a pipeline a run is about."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from stoker.ci.model import Job, Pipeline
from stoker.errors import InputError, did_you_mean


class JobChoice(NamedTuple):
    only: Sequence[str] = ()  # jobs or groups; none: all
    left_out: Sequence[str] = ()
    base: str | None = None  # what `changed` and blame compare with
    afresh: bool = False
    blame_budget: float | None = None  # seconds
    apart: bool = False  # each job is to run on a machine of its own
    streamed: str | None = None

    def jobs(self, pipeline: Pipeline) -> list[Job]:
        """With all that they need, and without all that needs one which is left out."""
        left_out = _named(pipeline, self.left_out)
        for job in pipeline.jobs.values():
            if left_out.intersection(job.needs):
                left_out.add(job.name)
        return pipeline.with_needs(self._asked_for(pipeline) - left_out)

    def jobs_afresh(self, pipeline: Pipeline) -> set[str]:
        return self._asked_for(pipeline) if self.afresh else set()

    def job_to_stream(self, pipeline: Pipeline) -> str | None:
        if self.streamed is None:
            return None
        named = _named(pipeline, [self.streamed])
        names = [job.name for job in self.jobs(pipeline) if job.name in named]
        if len(names) != 1:
            hint = f"name one, such as {names[0]!r}" if names else "--job or --skip leaves it out"
            raise InputError(f"--stream {self.streamed!r} stands for {len(names)} jobs of this run", hint=hint)
        return names[0]

    def _asked_for(self, pipeline: Pipeline) -> set[str]:
        return _named(pipeline, self.only) or set(pipeline.jobs)


def without_passed(pipeline: Pipeline, words: Sequence[str]) -> Pipeline:
    """The pipeline in which nothing needs these jobs, since they have passed on another machine."""
    passed = _named(pipeline, words)
    jobs: dict[str, Job] = {}
    for job in pipeline.jobs.values() if passed else ():
        if job.name in passed and job.outputs:
            raise InputError(f"--passed cannot stand in for the outputs of {job.name!r}", file=pipeline.file)
        needs = (each for need in job.needs for each in (jobs[need].needs if need in passed else (need,)))
        jobs[job.name] = replace(job, needs=tuple(dict.fromkeys(needs)))
    return replace(pipeline, jobs=jobs) if passed else pipeline


def _named(pipeline: Pipeline, words: Sequence[str]) -> set[str]:
    known = {*pipeline.jobs, *(name for job in pipeline.jobs.values() for name in (job.group, job.suite))}
    for word in words:
        if word not in known:
            raise InputError(f"there is no job {word!r}", file=pipeline.file, hint=did_you_mean(word, known))
    return {job.name for job in pipeline.jobs.values() if not {job.name, job.group, job.suite}.isdisjoint(words)}
