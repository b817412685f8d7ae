"""A job's key hashes what is known to decide its result before it runs. The parts are kept, to say what changed."""

import hashlib
from collections.abc import Iterable, Mapping
from enum import StrEnum

import msgspec
from msgspec import Struct


class IngredientKind(StrEnum):
    """The values are hashed, so they never change."""

    NAME = "name"
    SCRIPT = "script"
    SETTINGS = "settings"
    VARIABLE = "variable"
    MODULE = "module"
    INPUTS = "inputs"
    LATE_INPUTS = "late-inputs"
    CHANGED = "changed"
    CPU = "cpu"
    SYSTEM = "system"
    GPU = "gpu"
    ANSWER = "answer"  # of a key command
    OUTPUTS = "outputs"  # of one job above
    ALL_OUTPUTS = "all-outputs"


class JobIngredient(Struct, frozen=True, array_like=True):
    kind: IngredientKind
    name: str  # which variable, module, command or job
    value: str


JobIngredients = tuple[JobIngredient, ...]

_WORDS = {
    IngredientKind.NAME: "the job's name",
    IngredientKind.SCRIPT: "the command",
    IngredientKind.SETTINGS: "the job's settings",
    IngredientKind.VARIABLE: "${}",
    IngredientKind.MODULE: "module {}",
    IngredientKind.INPUTS: "the inputs",
    IngredientKind.LATE_INPUTS: "an input among the outputs of its needs",
    IngredientKind.CHANGED: "the list of changed files",
    IngredientKind.CPU: "the CPU",
    IngredientKind.SYSTEM: "the operating system",
    IngredientKind.GPU: "the GPU",
    IngredientKind.ANSWER: "the output of `{}`",
    IngredientKind.OUTPUTS: "the outputs of {}",
    IngredientKind.ALL_OUTPUTS: "what earlier jobs made",
}


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def digest_of_files(files: Mapping[str, str]) -> str:
    return hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()


def key_of(ingredients: Iterable[JobIngredient]) -> str:
    return digest(sorted((each.kind.value, each.name, each.value) for each in ingredients))


def in_words(ingredients: Iterable[JobIngredient]) -> dict[str, str]:
    """Each value by what a message calls it."""
    return {_WORDS[each.kind].format(each.name): each.value for each in ingredients}


def differences(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"{printable(name)} {'is new' if name not in before else 'changed' if name in now else 'is gone'}"
        for name in {**now, **before}
        if before.get(name) != now.get(name)
    ]


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
