"""A builder's dry run as text that is the same on every machine, and comparing that with a file."""

import difflib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import stoker
from stoker.actions import ChangeDir, MakeDir, Probe, Remove, Run, SetEnv, UseModule
from stoker.execute.describe import describe
from stoker.modules.model import SetVariable
from stoker.phases import Phase
from stoker.recipe.reading.reader import parse_recipe, recipe_text
from stoker.system.text import decode
from stoker.testing.dry_build import DryBuild, toolchain_packages

UPDATE = "UPDATE_SNAPSHOTS"

_PLUMBING: dict[str, Any] = {Phase.MODULE: Probe, Phase.SANITY: ChangeDir | MakeDir | Remove | UseModule}
"""By phase, the actions that are the same for every builder."""


def transcript(recipe_file: Path, *, arch: str = "x86_64", **details: Any) -> str:
    """What the builders do for a recipe, and the module that they make. `details` are those of `DryBuild`.

    The toolchain's own set-up is left out, so that a change to it doesn't change the transcript of every builder.
    """
    recipe = parse_recipe(recipe_text(recipe_file), f"/recipes/{recipe_file.name}", arch=arch)
    dry = DryBuild(recipe, **{"also_loaded": toolchain_packages(recipe), **details}).run()
    text = "".join(f"{line}\n" for part in (_plan, _phases, _module) for line in part(dry))
    return text.replace(os.path.dirname(stoker.__file__), "/stoker")


def assert_snapshot(text: str, file: Path) -> None:
    """Fail with the difference, unless the file holds this text. With $UPDATE_SNAPSHOTS set, write it instead."""
    if os.environ.get(UPDATE):
        file.write_text(text, encoding="utf-8")
    kept = decode(file.read_bytes()) if file.exists() else ""
    if difference := list(difflib.unified_diff(kept.splitlines(), text.splitlines(), str(file), "now", lineterm="")):
        raise AssertionError("\n".join([*difference, f"If that is meant, run the test again with {UPDATE}=1."]))


def _plan(dry: DryBuild) -> Iterator[str]:
    support = dry.build.context.spec.support
    yield from (f"# the network: {use}" for use in support.network)
    yield from (f"# caution: {text}" for text in support.cautions)
    if support.eula:
        yield f"# the licence to accept: {support.eula}"


def _phases(dry: DryBuild) -> Iterator[str]:
    shown_phase, cwd = "", "/build"
    of_toolchain = {name for at in dry.of_toolchain for name in getattr(dry.steps[at].action, "values", ())}
    for position, (phase, folder, action) in enumerate(dry.steps):
        is_idle, cwd = isinstance(action, ChangeDir) and folder == cwd, folder
        if is_idle or position in dry.of_toolchain or isinstance(action, _PLUMBING.get(phase, ())):
            continue
        if isinstance(action, SetEnv) and phase.startswith(Phase.UNPACK):  # each build of several starts afresh
            action = SetEnv({name: value for name, value in action.values.items() if name not in of_toolchain})
        lines = [*(["# a test suite"] if type(action) is Run and action.tests else []), *describe(action)]
        if lines and phase != shown_phase:
            yield f"== {(shown_phase := phase)}"
        yield from lines


def _module(dry: DryBuild) -> Iterator[str]:
    """No file is installed, so the search paths are those that the builder would look for."""
    module = dry.build.module
    yield f"== the module {module.name}" + (f", another name for {module.alias_of}" if module.alias_of else "")
    for change in module.changes:
        yield (
            f"set {change.name} {change.value!r}"
            if isinstance(change, SetVariable)
            else f"add {change.path} to {change.name}"
        )
    for name, paths in dry.build.package.search_paths().items():
        yield f"look for {name} in {paths}"
