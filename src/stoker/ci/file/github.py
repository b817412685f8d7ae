"""The table `github`, of the pipeline or of a job. A reader raises ValueError."""

import re
from collections.abc import Collection
from typing import Any

from stoker.ci.file.fields import READERS, Variables, filled
from stoker.ci.file.matrix import scalar, variable
from stoker.ci.model import GitHubSettings
from stoker.errors import did_you_mean

STEP_KEYS = ("name", "if", "uses", "with", "run", "env", "shell", "working-directory")


def settings(value: object, variables: Variables) -> GitHubSettings:
    table = _table(value, GitHubSettings.__struct_fields__, "it")
    _refuse_github_s_matrix(table)
    labels = (filled(scalar(label), variables) for label in _listed(table.get("runner", [])))
    artifacts: Any = READERS["outputs"](table.get("artifacts", []), variables)
    return GitHubSettings(
        tuple(filter(None, labels)),
        _container(table.get("container", ""), variables),
        tuple(_step(step, variables) for step in _listed(table.get("setup", []))),
        artifacts,
    )


def _refuse_github_s_matrix(value: object, key: str = "") -> None:
    """The workflow's own matrix lacks the job's values. GitHub would put in nothing, and set up its default."""
    if isinstance(value, dict | list):
        for inner, each in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            _refuse_github_s_matrix(each, inner)
    elif isinstance(value, str):
        for expression in [value] if key == "if" else re.findall(r"\$\{\{(.*?)\}\}", value, re.DOTALL):
            if found := re.search(r"(?<![\w.'/-])matrix\.([\w-]+)", expression):
                raise ValueError(f"GitHub does not know `{found[0]}`; write ${variable(found[1])}, outside ${{{{ }}}}")


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _table(value: object, keys: Collection[str], what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be a table, with some of {', '.join(keys)}")
    for key in value:
        if key not in keys:
            raise ValueError(f"unknown key {key!r}; {did_you_mean(key, keys) or f'{what} takes ' + ', '.join(keys)}")
    return value


def _container(value: object, variables: Variables) -> dict[str, str]:
    """An image that the matrix leaves empty is no container."""
    table = _table({"image": value} if isinstance(value, str) else value, ("image", "options"), "a container")
    if "image" not in table:
        raise ValueError("the container has no image")
    container = {key: filled(scalar(text), variables) for key, text in table.items()}
    return container if container["image"] else {}


def _step(value: object, variables: Variables) -> dict[str, Any]:
    """As in `run`, values of the matrix reach a script as variables."""
    table = _table({"run": value} if isinstance(value, str) else value, STEP_KEYS, "a set-up step")
    if bool(table.get("run")) == bool(table.get("uses")) or (table.get("run") and "with" in table):
        raise ValueError("a set-up step has either `run`, or `uses` and perhaps `with`")
    inert = {name: text.replace("${{", "$ {{") for name, text in variables.items()}
    step: dict[str, Any] = {}
    for key, given in table.items():
        if key not in ("with", "env"):
            step[key] = scalar(given) if key == "run" else filled(scalar(given), inert)
        elif not isinstance(given, dict):
            raise ValueError(f"`{key}` of a set-up step must be a table")
        elif given:
            step[key] = {name: filled(scalar(text), inert) for name, text in given.items()}
    if "run" in step and inert:
        step["env"] = inert | step.get("env", {})
    return step
