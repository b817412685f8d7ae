"""A plan as a tree and as JSON."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from stoker.phases import BUILDER_PHASES
from stoker.plan.model import Need, Plan, Spec
from stoker.plan.warnings import summary_of

MARKS = {"build": ("[ ]", "1"), "installed": ("[x]", "32"), "stale": ("[!]", "33"), "host": ("[h]", "36")}
MAX_DEPTH = 30  # deeper levels are indented no further, so that the text grows linearly


def plan_json(plan: Plan) -> dict[str, Any]:
    return {"steps": [_step_json(spec) for spec in plan.steps], "warnings": plan.warnings, "spared": plan.spared}


def _step_json(spec: Spec) -> dict[str, Any]:
    return {
        "file": os.path.basename(spec.recipe.path),
        "path": spec.recipe.path,
        "module": spec.module,
        "needs": [need.module for need in spec.all_needs if not need.external],
        "external": [need.module for need in spec.all_needs if need.external],
        "state": spec.state,
        "to_build": spec.to_build,
        "requested": spec.requested,
        "builder": spec.support.kind,
        "reason": spec.support.reason,
        "key": spec.key,
        "changes": spec.changes,
        "host": spec.host and {"path": spec.host.path, "version": spec.host.version},
        "network": spec.network,
        "eula": spec.support.eula,
    }


def plan_text(plan: Plan, *, colour: bool = False, full: bool = False) -> str:
    """Each package appears once, as near to the top as it can; `full` adds a line for every other use of it."""
    specs = {spec.module: spec for spec in plan.steps}
    roots = [spec for spec in plan.steps if spec.requested]
    parents = _nearest_parents(roots, specs)
    lines = [line for root in roots for line in _tree(root, specs, parents, colour, full)]
    return "\n".join([*lines, "", _summary(plan)])


def _nearest_parents(roots: list[Spec], specs: Mapping[str, Spec]) -> dict[str, str | None]:
    parents: dict[str, str | None] = dict.fromkeys(root.module for root in roots)
    queue = list(roots)
    for spec in queue:
        for need in spec.all_needs:
            if need.module not in parents:
                parents[need.module] = spec.module
                queue += [] if need.external else [specs[need.module]]
    return parents


def _tree(
    root: Spec, specs: Mapping[str, Spec], parents: Mapping[str, str | None], colour: bool, full: bool
) -> Iterator[str]:
    def children(spec: Spec, indent: str) -> list[tuple[Need, bool, str, bool]]:
        needs = [need for need in spec.all_needs if full or parents[need.module] == spec.module]
        return [(need, parents[need.module] == spec.module, indent, need is needs[-1]) for need in reversed(needs)]

    yield _describe(root, colour)
    stack = children(root, "")
    while stack:
        need, belongs_here, indent, is_last = stack.pop()
        start = indent + ("└─ " if is_last else "├─ ")
        if need.external:
            yield start + (f"[e] {need.module}  external" if need.site_module else f"[x] {need.module}  no recipe")
        elif not belongs_here:
            yield start + _paint(f"... {need.module}", "2", colour)
        else:
            yield start + _describe(specs[need.module], colour)
            deeper = indent + ("   " if is_last else "│  ")
            stack += children(specs[need.module], deeper[: 3 * MAX_DEPTH])


def _describe(spec: Spec, colour: bool) -> str:
    mark, style = MARKS[spec.state]
    notes = "; ".join(_notes(spec))
    return _paint(f"{mark} {spec.module}", style, colour) + (f"  {notes}" if notes else "")


def _notes(spec: Spec) -> Iterator[str]:
    if spec.host:
        yield f"the host's {spec.host.path} ({spec.host.version})"
    if spec.state == "stale":
        yield f"stale, {'to be rebuilt' if spec.to_build else 'stays'}: {summary_of(spec.changes)}"
    if not spec.to_build:
        return
    if spec.support.kind != "native":
        yield f"{'built by eb' if spec.support.kind == 'eb' else 'MISSING'}: {spec.support.reason}"
    if spec.network:
        yield f"network in {'every phase' if set(spec.network) >= set(BUILDER_PHASES) else ', '.join(spec.network)}"
    elif spec.support.downloads or set(spec.support.network) & set(BUILDER_PHASES):
        yield "needs the network, which --offline forbids"
    if spec.support.eula:
        yield f"licence agreement: {spec.support.eula}"


def _summary(plan: Plan) -> str:
    states = Counter("build" if spec.to_build and not spec.host else spec.state for spec in plan.steps)
    builders = Counter(spec.support.kind for spec in plan.steps if spec.to_build)
    counts = {
        "to build": states["build"],
        "installed": states["installed"],
        "stale": states["stale"],
        "from the host": states["host"],
    }
    text = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    text = f"{len(plan.steps)} package{'s' * (len(plan.steps) != 1)}: {text}."
    if plan.spared:
        text += f" The host saves {len(plan.spared)} build{'s' * (len(plan.spared) != 1)}."
    if builders["eb"]:
        text += f" eb builds {builders['eb']}."
    if builders["missing"]:
        text += f" No builder for {builders['missing']}: install EasyBuild, or try --use-host or --filter-deps."
    return text


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text
