"""Read a pipeline file. Every mistake gets its line."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.ci.file import github, matrix
from stoker.ci.file.document import PipelineDocument
from stoker.ci.file.fields import READERS as PLAIN_READERS
from stoker.ci.file.fields import environment
from stoker.ci.model import SHARD_VARIABLE, Job, Pipeline, Shard
from stoker.ci.patterns import wanted
from stoker.errors import did_you_mean

FORMAT = 1
MAX_JOBS = 10_000
TOP_KEYS = ("version", "name", "env", "test-policy", "test-times", "github", "jobs")
KEPT_AS_WRITTEN = ("matrix", "env", "github")
READERS = PLAIN_READERS | {"github": github.settings}


def read_pipeline(file: Path) -> Pipeline:
    document = PipelineDocument(file)
    table = document.as_written
    _check_top(document)
    try:
        shared_env = environment(table.get("env", {}), {})
    except ValueError as error:
        raise document.error(("env",), f"env: {error}") from None
    try:
        on_github = github.settings(table.get("github", {}), {})
    except ValueError as error:
        raise document.error(("github",), f"github: {error}") from None
    jobs: dict[str, Job] = {}
    for group, values in document.table["jobs"].items():
        jobs |= {job.name: job for job in _jobs_of(document, group, values, shared_env)}
        if len(jobs) > MAX_JOBS:
            raise document.error(("jobs", group), f"a pipeline may have {MAX_JOBS} jobs at most")
    file = file.absolute().parent.resolve() / file.name
    policy, times = (_file_named(document, key, file.parent) for key in ("test-policy", "test-times"))
    ordered = _without_waiting_in_vain(document, _in_order(document, _with_needs(document, jobs)), jobs)
    return Pipeline(file, str(table.get("name") or file.parent.name), ordered, policy, times, on_github)


def _file_named(document: PipelineDocument, key: str, root: Path) -> Path | None:
    name = document.table.get(key)
    if name is not None and not (isinstance(name, str) and name.strip() and "\0" not in name):
        raise document.error((key,), f"{key} must be the path of a file, from the folder of the pipeline file")
    return root / name if name else None


def _check_top(document: PipelineDocument) -> None:
    table = document.table
    if table.get("version", FORMAT) != FORMAT:
        cause = f"the pipeline has version {table['version']!r}; this stoker reads {FORMAT}"
        is_newer = type(table["version"]) is int and table["version"] > FORMAT
        raise document.error(("version",), cause, "upgrade stoker" if is_newer else f"write `version = {FORMAT}`")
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
        suite = f"{group} ({label})" if "matrix" in values else group
        for name, shard, own in _shards(document, group, suite, values, variables):
            fields = {"fail_fast": "matrix" in values, **_fields(document, group, values, own)}
            fields["env"] = {**shared_env, **fields.get("env", {}), **own}
            if fields.pop("shards", None) or fields.get("rerun") or fields.get("test_timeout"):
                fields.setdefault("tests", True)
            yield _checked(document, Job(name=name, group=group, line=document.line_of(*path), shard=shard, **fields))


def _shards(
    document: PipelineDocument, group: str, suite: str, values: dict[str, Any], variables: dict[str, str]
) -> Iterator[tuple[str, Shard | None, dict[str, str]]]:
    """The name and the variables of each. To the other keys, the shard is one more value of the matrix."""
    if "shards" not in values:
        yield suite, None, variables
        return
    if SHARD_VARIABLE in variables:
        raise document.error(("jobs", group, "shards"), f"the job {group!r} has shards, and `shard` in its matrix too")
    count = _fields(document, group, {"shards": values["shards"]}, variables)["shards"]
    start = f"{suite[:-1]}, " if "matrix" in values else f"{suite} ("
    for index in range(1, count + 1):
        name, shard = (f"{start}{index}/{count})", Shard(suite, index, count)) if count > 1 else (suite, None)
        yield name, shard, variables | {SHARD_VARIABLE: str(index)}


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
    if job.shard and not job.splits_itself and not (job.tests or job.reports):
        raise document.error((*path, "tests"), f"the job {job.group!r} has shards, so stoker must read its tests")
    if max(job.processes, job.nodes) > 1 and (job.test_timeout or (job.shard and not job.splits_itself)):
        key = "test-timeout" if job.test_timeout else "shards"
        raise document.error((*path, key), f"the job {job.group!r} cannot have both {key} and several processes")
    if job.rerun and not re.search(r"\$\{?[@*1]", job.rerun):
        cause = f"the rerun of {job.group!r} does not use the names of the failed tests"
        raise document.error((*path, "rerun"), cause, 'they are its arguments, as in ./run-tests "$@"')
    return replace(job, tests=job.tests or bool(job.reports), processes=max(job.processes, job.nodes))


def _with_needs(document: PipelineDocument, jobs: dict[str, Job]) -> dict[str, Job]:
    """The name of a matrix stands for all its jobs."""
    members = {name: [name] for name in jobs}
    for job in jobs.values():
        for whole in {job.group, job.suite} - {job.name}:
            members.setdefault(whole, []).append(job.name)
    for job in jobs.values():
        for need in job.needs:
            if need not in members:
                cause = f"the job {job.group!r} needs {need!r}, and there is no such job"
                raise document.error(("jobs", job.group, "needs"), cause, did_you_mean(need, members))
    return {
        name: replace(job, needs=tuple(dict.fromkeys(member for need in job.needs for member in members[need])))
        for name, job in jobs.items()
    }


def _without_waiting_in_vain(
    document: PipelineDocument, jobs: dict[str, Job], as_written: dict[str, Job]
) -> dict[str, Job]:
    """A job that must pass does not wait for one that may fail: it would be skipped, and the run would pass."""
    for job in jobs.values():
        needs = list(job.needs)
        while not job.allow_failure and (need := next((jobs[n] for n in needs if jobs[n].allow_failure), None)):
            if need.outputs or need.name in as_written[job.name].needs:
                cause = f"the job {job.name!r} must pass, but needs {need.name!r}, which may fail"
                raise document.error(("jobs", job.group, "needs"), cause, "give allow-failure to both or to neither")
            needs = list(dict.fromkeys(each for each in (*needs, *need.needs) if each != need.name))
            jobs[job.name] = replace(job, needs=tuple(needs))
    return jobs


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
