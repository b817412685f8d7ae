"""The files that --dep-graph, --dump-env-script and --dump-test-report write."""

import os
import re
import shlex
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from stoker import __version__
from stoker.api.closure import ListedRecipe
from stoker.api.selecting import Selection
from stoker.errors import InputError, StokerError
from stoker.plan.model import Spec
from stoker.schedule.events import Outcome
from stoker.settings import Settings
from stoker.store.manifest import this_machine
from stoker.system.machine import is_installed
from stoker.system.secrets import Secrets, is_secret

_FOR_THE_BUILD = " [arrowhead=diamond color=blue style=dotted]"


def write_graph(rows: Sequence[ListedRecipe], file: Path) -> None:
    """Any other format than Graphviz's own needs its `dot`."""
    text, kind = "".join(f"{line}\n" for line in _graph(rows)), file.suffix.removeprefix(".")
    if kind in ("dot", "gv"):
        file.write_text(text)
        return
    if not kind or not is_installed("dot"):
        raise InputError(
            f"--dep-graph can't write {file}", hint="name a .dot file, or install Graphviz for .png or .pdf"
        )
    done = subprocess.run(["dot", f"-T{kind}", f"-o{file}"], input=text, capture_output=True, text=True)
    if done.returncode:
        raise StokerError(f"`dot` could not write {file}: {done.stderr.strip():.300}")


def _graph(rows: Sequence[ListedRecipe]) -> Iterator[str]:
    """Names stand for the modules, unless two share one."""
    names = [os.path.basename(os.path.dirname(row.placement.name)) for row in rows]
    labels = names if len(set(names)) == len(names) else [row.placement.path for row in rows]
    nodes = {row.path: '"' + re.sub(r'["\\]', r"\\\g<0>", label) + '"' for row, label in zip(rows, labels, strict=True)}
    yield "digraph {"
    yield from (f"\t{node}" for node in nodes.values())
    for row in rows:
        yield from (
            f"\t{nodes[row.path]} -> {nodes[path]}{_FOR_THE_BUILD * build_only}" for path, build_only in row.needs
        )
    yield "}"


def write_env_scripts(selection: Selection, settings: Settings, *, overwrite: bool) -> Iterator[str]:
    """One in the working folder for each named recipe. Says what it wrote."""
    from stoker.install.dry_run import DryRun

    settings = replace(settings, rebuild=True, dependencies=True)
    plan = selection.plan(settings)
    files = {spec.module: Path(spec.recipe.path).stem + ".env" for spec in plan.steps if spec.requested}
    if not overwrite and (there := list(filter(os.path.lexists, files.values()))):
        raise InputError(f"these scripts exist already: {', '.join(there)}", hint="replace them with --force")
    dry_run = DryRun(replace(settings, rpath=False), lambda _: None)  # the wrappers last for one build
    names = {spec.module: spec.placement.name if spec.placement else spec.module for spec in plan.steps}
    for spec in plan.steps:
        if file := files.get(spec.module):
            loads = [names.get(need.module, need.module) for need in spec.needs]
            Path(file).write_text("\n".join(_script(spec, file, loads, dry_run.toolchain_variables(spec))) + "\n")
            yield f"Script to set up build environment for {Path(spec.recipe.path).name} dumped to {file}"
        if spec.to_build:
            dry_run.step(spec)


def _script(spec: Spec, file: str, loads: list[str], variables: dict[str, str]) -> Iterator[str]:
    yield "#!/bin/bash"
    yield f"# the build environment of {Path(spec.recipe.path).name}, as stoker {__version__} sets it up"
    yield from (f"# usage: source {file}", "", "# toolchain & dependency modules")
    yield from (f"module load {shlex.quote(name)}" for name in loads)
    yield from ("", "# build environment")
    for name, value in sorted(variables.items()):
        yield f"export {name}='" + value.replace("'", "'\\''") + "'"


def write_test_report(steps: Sequence[tuple[Spec, Outcome]], began: float, file: Path, left_out: str | None) -> None:
    """`left_out` matches the names of variables. Those that hold a secret are always left out."""
    passed = sum(outcome.ok for _, outcome in steps)
    lines = [
        "#### Test result",
        f"Build succeeded for {passed} out of {len(steps)} (total: {time.time() - began:.0f} secs)",
    ]
    lines += ["", "#### Overview of tested easyconfigs (in order)"]
    for spec, outcome in steps:
        verdict = "SUCCESS" if outcome.ok else "FAIL (build issue)" if outcome.state == "failed" else "SKIPPED"
        lines.append(f" * **{verdict}** _{Path(spec.recipe.path).name}_ ")
        lines += [] if outcome.ok else [f"    {line}" for line in ("", *outcome.cause.splitlines())]
    times = (time.strftime("%a, %d %b %Y %H:%M:%S +0000 (UTC)", time.gmtime(each)) for each in (began, time.time()))
    lines += ["", "#### Time info", *(f" * {what}: {when}" for what, when in zip(("start", "end"), times, strict=True))]
    lines += ["", "#### System info", *(f" * _{name}:_ {value}" for name, value in system_facts().items())]
    shown = (each for each in sorted(os.environ.items()) if not (is_secret(*each) or "HTTP_HEADER" in each[0]))
    kept = (f"    {name} = {value!r}" for name, value in shown if not (left_out and re.search(left_out, name)))
    text = "\n".join([*lines, "", "#### Environment", "", *kept, ""])
    file.parent.mkdir(parents=True, exist_ok=True)  # the builds may have taken hours
    file.write_text(Secrets().hide(text), errors="backslashreplace")


def system_facts() -> dict[str, str]:
    machine = this_machine()
    return {"stoker": __version__, **{name: getattr(machine, name) for name in machine.__struct_fields__}}
