"""`multi_deps`: one install that is built once for each version of some dependencies, in as many rounds."""

from pathlib import Path

from msgspec.structs import replace

from stoker.actions import Actions, UseModule
from stoker.builders.context import BuildContext, Loaded
from stoker.builders.parameters import count_iterations
from stoker.modules.model import Module, variable_suffix
from stoker.plan.model import Need, Spec
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand


def _versions(recipe: Recipe) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = expand(recipe.package.parameters.get("multi_deps") or {}, recipe.package.templates)
    return versions


def obstacle_to_rounds(recipe: Recipe) -> str | None:
    if not (versions := _versions(recipe)):
        return None
    counts = {len(listed) for listed in versions.values()}
    builds = count_iterations(recipe.package.parameters)
    build_needs = recipe.package.parameters.get("builddependencies") or ()
    files = (source.filename for part in recipe.parts for source in part.sources)
    reasons = {
        "lists of different lengths": len(counts) > 1 or builds not in {1, *counts},
        "an empty list": 0 in counts,
        "external modules": any(dependency.external_module for dependency in recipe.dependencies),
        "lists of build dependencies": any(isinstance(entry, list) for entry in build_needs),
        "a source for each version": any("%(" in name for name in files),
        "another dependency of that name": sum(each.name in versions for each in recipe.dependencies)
        > sum(map(len, versions.values())),
    }
    return next((f"no support for multi_deps with {what}" for what, holds in reasons.items() if holds), None)


def _choices(spec: Spec) -> list[list[Need]]:
    """For each of these dependencies, what each round loads. One that the site filters out is in none."""
    needs = {(need.name, need.version): need for need in spec.needs}
    versions = {} if spec.host else _versions(spec.recipe)
    groups = ([(name, version) for version in listed] for name, listed in versions.items())
    return [[needs[key] for key in group] for group in groups if all(key in needs for key in group)]


class Round:
    """Its context knows what is loaded only once `enter` has run."""

    def __init__(self, context: BuildContext, number: int) -> None:
        self.number = number
        self._whole = context
        self._loaded: dict[str, Loaded] = {}
        choices = _choices(context.spec)
        self._chosen = [group[number] for group in choices]
        self._others = {need.module for group in choices for need in group}
        self.context = replace(context, loaded=self._loaded)
        self.label = ", ".join(f"{need.name} {need.version}" for need in self._chosen)

    def with_chosen(self, module: Module) -> Module:
        """The module as it is when a user has loaded this round's versions."""
        usual = (name for name in module.loads if name not in self._others)
        return replace(module, loads=(*(need.module for need in self._chosen), *usual))

    def enter(self) -> Actions:
        spec, env = self._whole.spec, self._whole.env
        needs = [need for need in spec.needs if need.module not in self._others] + self._chosen
        needs.sort(key=lambda need: (not need.is_toolchain, not need.build_only))
        loads = tuple(need.module for need in needs)
        yield UseModule(Module(name=" ".join(loads), root=str(self._whole.install_dir), loads=loads))
        chosen = {need.name: need.module for need in self._chosen}
        for name, package in self._whole.loaded.items():
            suffix = variable_suffix(name)
            if (root := env.get(f"EBROOT{suffix}")) and root != str(package.root):
                package = replace(package, root=Path(root), version=env.get(f"EBVERSION{suffix}", ""))
            if name in chosen:
                package = replace(package, module=chosen[name], build_only=False)
            if root or package.direct:
                self._loaded[name] = package

    def entered(self, actions: Actions) -> Actions:
        yield from self.enter()
        yield from actions


def rounds_of(context: BuildContext) -> list[Round]:
    """None for a recipe without `multi_deps`."""
    return [Round(context, number) for number in range(max(map(len, _choices(context.spec)), default=0))]


def with_choices(module: Module, spec: Spec) -> Module:
    """It loads the first version of each, unless a user has loaded another one."""
    if not (choices := _choices(spec)):
        return module
    groups = tuple(tuple(need.module for need in group) for group in choices)
    has_default = spec.recipe.package.parameters.get("multi_deps_load_default", True)
    lines = [", ".join([first + " (default)" * bool(has_default), *others]) for first, *others in groups]
    text = "This module works with one module of each line:\n" + "\n".join(f"* {line}" for line in lines)
    module = replace(module, help_sections={**module.help_sections, "Compatible modules": text})
    if not has_default:
        return module
    return replace(module, loads=(*module.loads, *(group[0] for group in groups)), choices=groups)
