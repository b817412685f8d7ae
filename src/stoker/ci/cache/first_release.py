"""The entries of 0.1.0, which have no footprint. They still hold for a job that can be seen to need none."""

import os
import re
import shlex

from stoker.ci.cache.entry import Passed
from stoker.ci.footprint.surroundings import Surroundings
from stoker.ci.ingredients import IngredientKind, JobIngredients, digest
from stoker.ci.model import Job

_BUILTINS = ("echo", "printf", "true", ":")
_OF_THE_DISTRIBUTION = ("cat", "cp", "ln", "mkdir", "mv", "rm", "touch")  # whose release is in the key
_BIN = ("/usr/bin", "/bin")
_NAMES = {  # as that release hashed them
    IngredientKind.NAME: "the job's name",
    IngredientKind.SCRIPT: "the command",
    IngredientKind.SETTINGS: "the job's settings",
    IngredientKind.VARIABLE: "${}",
    IngredientKind.INPUTS: "the inputs",
    IngredientKind.CPU: "the CPU",
    IngredientKind.SYSTEM: "the operating system",
    IngredientKind.ANSWER: "the output of `{}`",
    IngredientKind.OUTPUTS: "the outputs of {}",
}


def first_key(job: Job, ingredients: JobIngredients, surroundings: Surroundings) -> str | None:
    """None if that key left out something that the job may use."""
    ingredients = tuple(each for each in ingredients if each.kind is not IngredientKind.ALL_OUTPUTS)
    if job.tests or any(each.kind not in _NAMES for each in ingredients) or not _is_self_contained(job, surroundings):
        return None
    return digest(sorted((_NAMES[each.kind].format(each.name), each.value) for each in ingredients))


def holds_only_its_own(passed: Passed, job: Job) -> bool:
    """That release also stored files that merely lay among the outputs."""
    return set(passed.files) <= {word for command in _commands(job) for word in command}


def _is_self_contained(job: Job, surroundings: Surroundings) -> bool:
    commands = _commands(job)
    for program, *words in commands:
        is_system = (
            program in _OF_THE_DISTRIBUTION and os.path.dirname(surroundings.find_program(program, job) or "") in _BIN
        )
        read = [word for before, word in zip([program, *words], words, strict=False) if before not in (">", ">>")]
        if not (program in _BUILTINS or is_system) or any(word.startswith("/") or ".." in word for word in read):
            return False
    return bool(commands)


def _commands(job: Job) -> list[list[str]]:
    """Empty unless the script is a plain list of commands, with no variables but the job's own."""
    script = re.sub(r"\$(\w+)", lambda variable: job.env.get(variable[1], "$"), job.run)
    if re.search(r"[$`()~\\]", script):
        return []
    try:
        commands = [shlex.split(re.sub(r">+", r" \g<0> ", line)) for line in re.split(r"[\n;&|]+", script)]
    except ValueError:
        return []
    return [command for command in commands if command]
