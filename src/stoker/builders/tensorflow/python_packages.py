"""The Python packages that a recipe declares, and those that really import."""

import re
from pathlib import Path

from msgspec import Struct, json

from stoker.builders import Asking, Builder, Probe
from stoker.builders.python.checks import normal_name
from stoker.builders.python.interpreter import Interpreter
from stoker.modules.model import variable_suffix


class Declared(Struct, frozen=True):
    version: str
    owner: str  # in words
    root: Path


def declared(builder: Builder, name: str) -> list[Declared]:
    """The recipe's own extension; failing that, those of its dependencies; failing that, those of theirs."""
    for part in builder.recipe.extensions:
        if part is builder.part:
            break
        if normal_name(part.name) == name:
            return [Declared(part.version, "the recipe's exts_list", builder.install_dir)]
    direct: list[Declared] = []
    indirect: list[Declared] = []
    for package in builder.context.loaded.values():
        listing = builder.env.get(f"EBEXTSLIST{variable_suffix(package.name)}", "")
        versions = {normal_name(each): version for each, version in re.findall(r"([^,]+)-(\d[^,-]*)(?:,|$)", listing)}
        versions.setdefault(normal_name(package.name).removesuffix("-python"), package.version)
        if name in versions:
            (direct if package.direct else indirect).append(Declared(versions[name], package.module, package.root))
    return direct or indirect


def importable(builder: Builder, python: Interpreter, modules: dict[str, str]) -> Asking[set[str]]:
    """Which of the modules Python finds. A dry run goes by the names of their packages, which are the values."""
    guess = [module for module, package in modules.items() if declared(builder, package)]
    answer = yield Probe(python.script("findable.py", *modules), placeholder=json.encode(guess).decode())
    if answer is None:
        raise builder.error(f"{python.executable} does not run")
    return set(json.decode(answer.splitlines()[-1]))
