"""The keys of a job, and how each one's value is read. A reader raises ValueError."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from stoker import quantities
from stoker.ci.file.matrix import scalar
from stoker.ci.patterns import escaped, normalised
from stoker.errors import did_you_mean

MOST_SHARDS = 256
Variables = Mapping[str, str]
Reader = Callable[[Any, Variables], object]
_MATRIX_VARIABLE = re.compile(r"\$(?:\{(MATRIX_\w+)\}|(MATRIX_\w+))")


def filled(text: str, variables: Variables, escape: Callable[[str], str] = str) -> str:
    def value_of(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name not in variables:
            raise ValueError(f"the matrix does not set ${name}; {did_you_mean(name, variables) or 'check its keys'}")
        return escape(variables[name])

    return _MATRIX_VARIABLE.sub(value_of, text)


def _texts(value: object) -> list[str]:
    items: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and "\0" not in item for item in items):
        raise ValueError("expected text, or a list of texts")
    return items


def _script(value: object, _: Variables) -> str:
    return "\n".join(_texts(value)).strip()


def _commands(value: object, _: Variables) -> tuple[str, ...]:
    return tuple(_texts(value))


def _names(value: object, variables: Variables) -> tuple[str, ...]:
    return tuple(filled(name, variables) for name in _texts(value))


def _patterns(value: object, variables: Variables) -> tuple[str, ...]:
    return tuple(normalised(filled(pattern, variables, escaped)) for pattern in _texts(value))


def environment(value: object, variables: Variables) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError('expected a table, such as { CC = "gcc" }')
    for name in value:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} cannot be the name of a variable")
    return {name: filled(scalar(text), variables) for name, text in value.items()}


def _one(read: Callable[[str], object]) -> Reader:
    """A single value, which may come from the matrix."""
    return lambda value, variables: read(filled(scalar(value), variables))


READERS: dict[str, Reader] = {
    "run": _script,
    "needs": _names,
    "env": environment,
    "fail-fast": _one(quantities.switch),
    "allow-failure": _one(lambda text: quantities.switch(text or "false")),  # few jobs of a matrix set it
    "inputs": _patterns,
    "outputs": _patterns,
    "incremental": _one(quantities.switch),
    "changed": _patterns,
    "key-env": _names,
    "key-commands": _commands,
    "cache": _one(quantities.switch),
    "watch": _one(quantities.switch),
    "recipes": _names,
    "modules": _names,
    "reports": _patterns,
    "tests": _one(quantities.switch),
    "reruns": _one(lambda text: quantities.whole_number(text, 0)),
    "rerun": _script,
    "shards": _one(lambda text: quantities.whole_number(text, 1, MOST_SHARDS)),
    "test-timeout": _one(quantities.seconds),
    "timeout": _one(quantities.seconds),
    "cores": _one(lambda text: quantities.whole_number(text, 1)),
    "memory": _one(quantities.size),
    "gpus": _one(lambda text: quantities.whole_number(text, 0)),
    "processes": _one(lambda text: quantities.whole_number(text, 1, 4096)),
    "nodes": _one(lambda text: quantities.whole_number(text, 1, 4096)),
    "alone": _one(quantities.switch),
}
