"""Gather the ingredients of a job's key: from the project, from the machine, and from the jobs above it."""

import os
import platform
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from stoker.ci.ingredients import IngredientKind, JobIngredient, JobIngredients, digest, digest_of_files
from stoker.ci.model import Job
from stoker.ci.state.notes import Notes
from stoker.errors import StokerError
from stoker.plan.cpu import cpu_target
from stoker.results.machine import gpu_models
from stoker.system.secrets import Secrets

KEY_COMMAND_SECONDS = 60
COMPILER_VARIABLES = ("CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "FFLAGS", "CPPFLAGS", "LDFLAGS")


def of_project(job: Job, listing: str, changed: list[str]) -> Iterator[JobIngredient]:
    """What is known before anything runs, and on any machine. Values are hashed, as variables may hold secrets."""
    shape = (job.outputs, job.incremental, job.reports, job.tests, job.cores, job.gpus, job.processes, job.nodes)
    yield JobIngredient(IngredientKind.NAME, "", job.name)
    yield JobIngredient(IngredientKind.SCRIPT, "", digest(job.run))
    yield JobIngredient(IngredientKind.SETTINGS, "", digest(shape))
    for name, value in ({name: os.environ.get(name) for name in job.key_env} | job.env).items():
        yield JobIngredient(IngredientKind.VARIABLE, name, digest(value))
    yield JobIngredient(IngredientKind.INPUTS, "", listing)
    if job.changed is not None:
        yield JobIngredient(IngredientKind.CHANGED, "", digest(changed))


def of_modules(keys: Mapping[str, str]) -> Iterator[JobIngredient]:
    return (JobIngredient(IngredientKind.MODULE, module, key) for module, key in keys.items())


def of_machine(job: Job, root: Path) -> Iterator[JobIngredient]:
    yield JobIngredient(IngredientKind.CPU, "", cpu_target())
    yield JobIngredient(IngredientKind.SYSTEM, "", _system())
    if job.gpus:
        yield JobIngredient(IngredientKind.GPU, "", gpu_models())
    for command in dict.fromkeys(job.key_commands):
        yield JobIngredient(IngredientKind.ANSWER, command, _answer(command, root, tuple(job.env.items())))


def of_needs(job: Job, feeders: Iterable[str], farther: Sequence[str], notes: Notes) -> Iterator[JobIngredient]:
    """All outputs of its `feeders` count, and of the jobs above those, the ones among its inputs."""
    for name in feeders:
        yield JobIngredient(IngredientKind.OUTPUTS, name, notes.of_need(name).outputs_digest)
    if job.inputs is None and (above := notes.above(job)):
        yield JobIngredient(IngredientKind.ALL_OUTPUTS, "", above)
    for name in notes.that_made(job.inputs or (), farther):
        note = notes.of_need(name)
        if paths := note.files.matching(job.inputs or ()):
            yield JobIngredient(
                IngredientKind.OUTPUTS, name, digest_of_files({path: note.outputs[path] for path in paths})
            )


def setup_of(job: Job, ingredients: JobIngredients) -> dict[str, str]:
    """As a machine fact, so that a test which fails with another compiler or library is not taken for flaky."""
    setup = [
        (each.name, each.value)
        for each in ingredients
        if each.kind in (IngredientKind.MODULE, IngredientKind.ANSWER)
        or (each.kind is IngredientKind.VARIABLE and each.name in job.key_env)
    ]
    setup += [(name, os.environ[name]) for name in COMPILER_VARIABLES if name in os.environ]
    return {"setup": digest(sorted(setup))[:8]} if setup else {}


@cache
def _system() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    return f"{release.get('ID')} {release.get('VERSION_ID')} {os.uname().machine}"


@cache
def _answer(command: str, root: Path, env: tuple[tuple[str, str], ...]) -> str:
    try:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=root,
            env={**os.environ, **dict(env)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=KEY_COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise StokerError(f"the key command `{command}` gave no answer in {KEY_COMMAND_SECONDS} s") from None
    if done.returncode:  # its complaint would be the same for every version of the tool
        said = Secrets(os.environ | dict(env)).hide(done.stderr.decode(errors="replace")).strip().rpartition("\n")[2]
        hint = "it runs without the job's modules; end it with `|| true` if it may fail"
        raise StokerError(f"the key command `{command}` exited with {done.returncode}{said and ': '}{said}", hint=hint)
    return digest((done.stdout, done.stderr))
