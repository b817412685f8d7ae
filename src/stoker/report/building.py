"""What is said before and after a build."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from stoker.naming import PackageId
from stoker.plan.model import Plan
from stoker.report.style import counted
from stoker.schedule.backends import backend_of
from stoker.schedule.events import Outcome
from stoker.settings import Settings
from stoker.store.prefix import Store

MENDED_BY_LOOKING = ("patch-failed", "install-layout")  # `stoker fix` looks into the build's folders for these


def announcement(plan: Plan, settings: Settings) -> Iterator[str]:
    steps = [spec for spec in plan.steps if spec.to_build]
    for spec in steps:
        if spec.changes and spec.mode == "build":
            yield f"{spec.module} is built again: {'; '.join(spec.changes)}"
        if spec.support.kind == "eb":
            yield f"{spec.module} goes to eb: {spec.support.reason}"
    present = len(plan.steps) - len(steps)
    others = f" ({present} more {'is' if present == 1 else 'are'} installed)" if present else ""
    backend = backend_of(settings)
    where = backend.title if backend.is_remote else counted(settings.jobs, "core")
    verb = "Checking" if settings.sanity_check_only else "Building"
    yield f"{verb} {counted(len(steps), 'package')}{others} on {where} in {settings.prefix}"


def nothing_to_build(plan: Plan, settings: Settings) -> str:
    return f"Nothing to build: {counted(len(plan.steps), 'package')} installed in {settings.prefix}"


def next_steps(plan: Plan, outcomes: Mapping[str, Outcome], settings: Settings) -> str | None:
    stopped = [spec for spec in plan.steps if spec.module in outcomes and outcomes[spec.module].folder]
    if stopped:
        import shlex

        path = Path(stopped[0].recipe.path)
        goes_by_name = path.parent == Path.cwd() or any(map(path.is_relative_to, settings.recipes))
        recipe = shlex.quote(path.name if goes_by_name else str(path))
        findings = (outcomes[stopped[0].module].explanation or {}).get("findings", ())
        is_mendable = any(each.get("edits") or each["kind"] in MENDED_BY_LOOKING for each in findings)
        return (
            f"With the same options, `stoker shell {recipe}` opens its build folder, and `--resume` goes on from there."
            + f"\n`stoker fix {recipe}` has something to try." * is_mendable
        )
    if not outcomes or not all(outcome.ok for outcome in outcomes.values()):
        return None
    module = next(spec.module for spec in reversed(plan.steps) if spec.requested)
    store = Store(settings)
    if store.levels:
        folders, names = store.levels.way_to(module)
        return f"To use it: module use {' '.join(folders)} && module load {' '.join(names)}"
    return f"To use it: module use {store.tree.root} && module load {store.scheme.load_name(PackageId.of(module))}"


def build_as_json(plan: Plan, outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    steps = [
        {
            "module": spec.module,
            **(to_builtins(outcomes[spec.module]) if spec.module in outcomes else {"state": spec.state}),
        }
        for spec in plan.steps
    ]
    return {"steps": steps, "warnings": plan.warnings}
