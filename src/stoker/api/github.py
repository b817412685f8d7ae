"""Write a pipeline's GitHub workflow, and answer what that workflow asks."""

import os
from collections.abc import Iterable
from pathlib import Path

from stoker.ci.forecast import Forecast
from stoker.ci.github.matrix import MatrixEntry, matrix, missing_jobs, stages
from stoker.ci.github.requirement import own_requirement
from stoker.ci.github.workflow import WHEEL, is_outdated, requirement_from_variable, stage_count, workflow
from stoker.ci.model import Pipeline
from stoker.errors import InputError
from stoker.report.console import warn


def workflow_text(pipeline: Pipeline, requirement: str | None) -> str:
    """`requirement` is what pip installs stoker from; by default, from where this one came."""
    for jobs in stages(pipeline):
        matrix(pipeline, jobs)  # what GitHub could not run is refused now
    own = None if requirement else own_requirement()
    repository, file = _place(pipeline)
    if not (requirement or own or any(repository.glob(WHEEL))):
        warn(
            f"give --install with what pip installs stoker from, or commit its wheel as {WHEEL}; until then the "
            "workflow fails wherever the repository variable STOKER_REQUIREMENT is empty, as for forks"
        )
    return workflow(pipeline, file, requirement or requirement_from_variable(own))


def stage_matrix(
    pipeline: Pipeline, forecasts: Iterable[Forecast], stage: int, of_stages: int | None, *, after_failure: bool
) -> list[MatrixEntry]:
    """`of_stages` is how many the workflow has: the pipeline may have grown deeper since it was written."""
    repository, file = _place(pipeline)
    if is_outdated(pipeline, repository, file):
        hint = "write it again with `stoker ci github --output FILE`, and commit it"
        raise InputError("the workflow was written for other `github` settings", file=pipeline.file, hint=hint)
    count = of_stages or stage_count(repository, file) or max(len(pipeline.jobs), stage)
    if not 1 <= stage <= count:
        raise InputError(f"the workflow has no stage {stage}")
    jobs = next(iter(stages(pipeline, count)[stage - 1 :]), [])
    return matrix(
        pipeline, missing_jobs(pipeline, jobs, forecasts, warn if after_failure else None), os.path.dirname(file)
    )


def _place(pipeline: Pipeline) -> tuple[Path, str]:
    """The repository, and the pipeline's path in it."""
    top = next((folder for folder in pipeline.file.parents if (folder / ".git").exists()), pipeline.root)
    return top, os.path.relpath(pipeline.file, top)
