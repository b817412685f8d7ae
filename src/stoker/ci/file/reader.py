"""Read a pipeline file. Every mistake gets its line."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.ci.file import matrix
from stoker.ci.file.document import PipelineDocument
from stoker.ci.file.fields import READERS, environment
from stoker.ci.model import Job, Pipeline
from stoker.ci.patterns import wanted
from stoker.errors import did_you_mean

FORMAT = 1
MAX_JOBS = 10_000
KEPT_AS_WRITTEN = ("matrix", "env")
TOP_KEYS = ("version", "name", "env", "jobs")


def read_pipeline(file: Path) -> Pipeline:
    document = PipelineDocument(file)
    table = document.as_written
    _check_top(document)
    try:
        shared_env = environment(table.get("env", {}), {})
    except ValueError as error:
        raise document.error(("env",), f"env: {error}") from None
    jobs: dict[str, Job] = {}
    for group, values in document.table["jobs"].items():
        jobs |= {job.name: job for job in _jobs_of(document, group, values, shared_env)}
        if len(jobs) > MAX_JOBS:
            raise document.error(("jobs", group), f"a pipeline may have {MAX_JOBS} jobs at most")
    file = file.absolute().parent.resolve() / file.name
    return Pipeline(file, str(table.get("name") or file.parent.name), _in_order(document, _with_needs(document, jobs)))


def _check_top(document: PipelineDocument) -> None:
    table = document.table
    if table.get("version", FORMAT) != FORMAT:
        cause = f"the pipeline has version {table['version']!r}; this stoker reads {FORMAT}"
        raise document.error(("version",), cause, "upgrade stoker")
    for key in table:
        if key not in TOP_KEYS:
            raise document.error((key,), f"unknown key {key!r}", did_you_mean(key, TOP_KEYS) or "a job is [jobs.NAME]")
    if not isinstance(table.get("jobs"), dict) or not table["jobs"]:
        raise document.error(("jobs",), "there are no jobs", 'a job is a table [jobs.NAME] with run = "COMMAND"')


def _jobs_of(document: PipelineDocument, group: str, values: Any, shared_env: dict[str, str]) -> Iterator[Job]:
    path = ("jobs", group)
    if not isinstance(values, dict):
        raise document.error(path, f"the job {group!r} must be a table", f"write [jobs.{group}]")
    if not re.fullmatch(r"\w[\w .+-]{0,99}", group):
        raise document.error(path, f"the name {group!r} may have letters, digits, spaces and . _ + -, 100 at most")
    for key in values:
        if key not in READERS and key != "matrix":
            hint = did_you_mean(key, [*READERS, "matrix"]) or f"a job takes matrix, {', '.join(READERS)}"
            raise document.error((*path, key), f"unknown key {key!r} in the job {group!r}", hint)
    written = document.as_written["jobs"][group]
    values = values | {key: written[key] for key in KEPT_AS_WRITTEN if key in written}
    try:
        combinations = matrix.expand(values["matrix"]) if "matrix" in values else [("", {})]
    except ValueError as error:
        raise document.error((*path, "matrix"), f"the matrix of {group!r}: {error}") from None
    unset = {matrix.variable(axis): "" for _, combination in combinations for axis in combination}
    for label, combination in combinations:
        variables = unset | {matrix.variable(axis): value for axis, value in combination.items()}
        fields = {"fail_fast": "matrix" in values, **_fields(document, group, values, variables)}
        fields["env"] = {**shared_env, **fields.get("env", {}), **variables}
        name = f"{group} ({label})" if "matrix" in values else group
        yield _checked(document, Job(name=name, group=group, line=document.line_of(*path), **fields))


def _fields(
    document: PipelineDocument, group: str, values: dict[str, Any], variables: dict[str, str]
) -> dict[str, Any]:
    fields = {}
    for key, value in values.items():
        if key != "matrix":
            try:
                fields[key.replace("-", "_")] = READERS[key](value, variables)
            except ValueError as error:
                raise document.error(("jobs", group, key), f"{key} of the job {group!r}: {error}") from None
    return fields


def _checked(document: PipelineDocument, job: Job) -> Job:
    path = ("jobs", job.group)
    if not (job.run or job.recipes):
        raise document.error(path, f"the job {job.group!r} has nothing to run", 'give it run = "COMMAND"')
    if job.inputs and not wanted(job.inputs):
        raise document.error((*path, "inputs"), f"the inputs of {job.group!r} only leave out", 'put "**" first')
    if 0 < job.memory < 2**20:
        raise document.error(
            (*path, "memory"), f"{job.memory} bytes is too little memory", 'write it as "500M" or "4G"'
        )
    return replace(job, tests=job.tests or bool(job.reports), processes=max(job.processes, job.nodes))


def _with_needs(document: PipelineDocument, jobs: dict[str, Job]) -> dict[str, Job]:
    """The name of a matrix stands for all its jobs."""
    members = {name: [name] for name in jobs}
    for job in jobs.values():
        if job.group != job.name:
            members.setdefault(job.group, []).append(job.name)
    for job in jobs.values():
        for need in job.needs:
            if need not in members:
                cause = f"the job {job.group!r} needs {need!r}, and there is no such job"
                raise document.error(("jobs", job.group, "needs"), cause, did_you_mean(need, members))
    return {
        name: replace(job, needs=tuple(dict.fromkeys(member for need in job.needs for member in members[need])))
        for name, job in jobs.items()
    }


def _in_order(document: PipelineDocument, jobs: dict[str, Job]) -> dict[str, Job]:
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(jobs, ()))
    for job in jobs.values():
        sorter.add(job.name, *job.needs)
    try:
        return {name: jobs[name] for name in sorter.static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = ("jobs", jobs[cycle[0]].group, "needs")
        raise document.error(path, f"the jobs need each other in a cycle: {' → '.join(cycle)}") from None
