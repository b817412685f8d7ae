"""A job's key hashes all that decides its result. The ingredients are kept by name, to say later what changed."""

import hashlib
import os
import platform
import subprocess
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import msgspec

from stoker.ci import patterns
from stoker.ci.model import Job
from stoker.errors import StokerError
from stoker.plan.cpu import cpu_target
from stoker.results.machine import gpu_models

INPUTS, OUTPUTS_OF = "the inputs", "the outputs of "
KEY_COMMAND_SECONDS = 60
Files = Mapping[str, str]  # paths with their digests


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def key_of(ingredients: Mapping[str, str]) -> str:
    return digest(sorted(ingredients.items()))


def of_project(job: Job, listing: str, changed: list[str], stack: Mapping[str, str]) -> dict[str, str]:
    """What is known before anything runs, and on any machine. Values are hashed, as variables may hold secrets."""
    shape = (job.outputs, job.incremental, job.reports, job.tests, job.cores, job.gpus, job.processes, job.nodes)
    ingredients = {"the job's name": job.name, "the command": digest(job.run), "the job's settings": digest(shape)}
    variables = {**{name: os.environ.get(name) for name in job.key_env}, **job.env}
    ingredients |= {f"${name}": digest(value) for name, value in variables.items()}
    ingredients |= {f"module {module}": key for module, key in stack.items()}
    ingredients[INPUTS] = listing
    return ingredients | ({"the list of changed files": digest(changed)} if job.changed is not None else {})


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def of_machine(job: Job, root: Path) -> dict[str, str]:
    ingredients = {"the CPU": cpu_target(), "the operating system": _system()}
    ingredients |= {"the GPU": gpu_models()} if job.gpus else {}
    env = tuple(job.env.items())
    return ingredients | {f"the output of `{command}`": _answer(command, root, env) for command in job.key_commands}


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
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        hint = "it runs without the job's modules; end it with `|| true` if it may fail"
        raise StokerError(f"the key command `{command}` exited with {done.returncode}{said and ': '}{said}", hint=hint)
    return digest((done.stdout, done.stderr))


def setup_of(job: Job, ingredients: Mapping[str, str]) -> dict[str, str]:
    """As a machine fact, so that a test which fails with another compiler or library is not taken for flaky."""
    variables = {f"${name}" for name in job.key_env}
    setup = [
        item for item in ingredients.items() if item[0] in variables or item[0].startswith(("module ", "the output of"))
    ]
    return {"setup": digest(sorted(setup))[:8]} if setup else {}


def feeders(job: Job, jobs: Mapping[str, Job]) -> Iterator[tuple[str, bool]]:
    """The jobs above with outputs, and whether all of those count. Of a farther one, those among its inputs do."""
    seen: set[tuple[str, bool]] = set()
    pending = [(need, True) for need in job.needs]
    while pending:
        name, whole = entry = pending.pop()
        if entry not in seen:
            seen.add(entry)
            if jobs[name].outputs:
                yield entry
            pending += ((need, whole and not jobs[name].outputs) for need in jobs[name].needs)


def of_needs(job: Job, fed: Mapping[tuple[str, bool], Files]) -> dict[str, str]:
    """`fed` holds the outputs of each of the job's `feeders`."""
    ingredients = {}
    for (name, whole), files in fed.items():
        if not (whole or job.inputs is None):
            if (name, True) in fed:
                continue
            files = {path: files[path] for path in patterns.FileSet(sorted(files)).matching(job.inputs)}
        ingredients[OUTPUTS_OF + name] = hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()
    return ingredients


def differences(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"{printable(name)} {'is new' if name not in before else 'changed' if name in now else 'is gone'}"
        for name in {**now, **before}
        if before.get(name) != now.get(name)
    ]
