"""Narrow a plan: to the steps that a run concerns, and to the part of the work that it asks for."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.plan.graph import Node
from stoker.plan.ingredients import value_of
from stoker.plan.installs import Installs
from stoker.plan.keys import need_subject
from stoker.plan.model import Edge, Installed, Mode, Need, Plan, Spec
from stoker.settings import Settings


def concerned(
    specs: Mapping[str, Spec], nodes: Mapping[str, Node], installs: Installs, *, refresh: bool
) -> tuple[Spec, ...]:
    """Leave out what only an earlier build needed: a build tool that was removed since is not built again."""
    needed = {module for module, spec in specs.items() if spec.requested}
    shown = set(needed)
    steps = []
    for module, spec in reversed(list(specs.items())):
        if module not in shown:
            continue
        if spec.to_build and module not in needed:
            spec = replace(spec, to_build=False)
        for edge in nodes[module].edges:
            is_there = installs.of(edge.module) is not None
            is_used = spec.to_build or (module in needed and _loads(installs.under(spec.module), edge))
            if is_used or (is_there and refresh):
                needed.add(edge.module)
            if is_there or edge.module in needed:
                shown.add(edge.module)
        steps.append(spec)
    kept = {spec.module for spec in steps}
    return tuple(_within(spec, kept) for spec in reversed(steps))


def _loads(install: Installed | None, edge: Edge) -> bool:
    """Whether the module of an install that stays loads this dependency."""
    if edge.build_only or install is None:
        return False
    return not install.key or value_of(install.ingredients, *need_subject(edge)) is not None


def _within(spec: Spec, modules: set[str]) -> Spec:
    def kept(needs: tuple[Need, ...]) -> tuple[Need, ...]:
        return tuple(need for need in needs if need.external or need.module in modules)

    if all(need.module in modules for need in spec.all_needs):
        return spec
    return replace(spec, needs=kept(spec.needs), source_needs=kept(spec.source_needs))


def narrowed(plan: Plan, settings: Settings, installed: Callable[[str], Installed | None]) -> Plan:
    """No dependencies, or no more than extensions, the module or the checks."""
    if not settings.dependencies or settings.sanity_check_only:
        _refuse_absent(plan, settings, installed)
    asked = any(spec.to_build and (_is_module_only(spec) or _skips(spec)) for spec in plan.steps)
    if not (asked or settings.skip or settings.module_only or settings.sanity_check_only):
        return plan
    return replace(plan, steps=tuple(replace(spec, mode=_mode(spec, settings, installed)) for spec in plan.steps))


def _is_module_only(spec: Spec) -> bool:
    return bool(spec.recipe.package.parameters.get("module_only"))


def _skips(spec: Spec) -> bool:
    return bool(spec.recipe.package.parameters.get("skip"))


def _mode(spec: Spec, settings: Settings, installed: Callable[[str], Installed | None]) -> Mode:
    if not spec.to_build:
        return "build"
    if settings.sanity_check_only:
        return "sanity-check-only"
    if spec.host:
        return "build"
    if settings.module_only or _is_module_only(spec):
        return "module-only"
    install = installed(spec.module) if settings.skip or _skips(spec) else None
    return "skip" if install and not install.host else "build"


def _refuse_absent(plan: Plan, settings: Settings, installed: Callable[[str], Installed | None]) -> None:
    absent = [spec for spec in plan.steps if spec.to_build and installed(spec.module) is None]
    if settings.sanity_check_only and absent:
        raise InputError(f"these are not installed, so nothing can be checked: {_listed(absent)}")
    if dependencies := [spec for spec in absent if not (spec.requested or spec.host)]:
        hint = "build them too with --dependencies, which `stoker eb` calls --robot"
        raise InputError(f"these dependencies are not installed: {_listed(dependencies)}", hint=hint)


def _listed(steps: list[Spec]) -> str:
    return ", ".join(spec.module for spec in steps)
