"""Choose the generation's recipe for each dependency, so that no two versions of a package meet."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from stoker.authoring.port.generation import Generation, variant_of
from stoker.plan.resolver import Resolver
from stoker.recipe.model import Dependency, Recipe, ToolchainName
from stoker.toolchains.hierarchy import Recipes
from stoker.versions import version_key

Pins = Mapping[str, str]  # the module that is loaded for each name
MAX_TRIES = 2000


def ranked(
    old: Dependency, offered: Sequence[Recipe], visible: Sequence[ToolchainName], source: Generation, target: Generation
) -> list[Recipe]:
    """The likeliest first. Who chose an unusual version had a reason, and gets the nearest one."""
    was_system = bool(old.toolchain and old.toolchain.is_system)
    is_usual = source.is_usual(old)
    # If both kinds were to be had, and the one without a toolchain only built others, it is for bootstrapping.
    uses = {need.build_only for need in source.without_toolchain if need.name == old.name}
    shuns_system = not was_system and uses == {True}

    def fits(recipe: Recipe) -> bool:
        if _for_gpus(recipe.versionsuffix) != _for_gpus(old.versionsuffix):
            return False
        if recipe.name == "Python" and recipe.version[0] != old.version[0]:
            return False
        if recipe.toolchain.is_system:
            is_the_same = was_system and variant_of(recipe) == variant_of(old)
            is_used = not shuns_system and variant_of(recipe) in map(variant_of, target.without_toolchain)
            return target.core.is_system or is_the_same or is_used
        return target.lowest_above({visible[0], recipe.toolchain}) is not None

    def merit(recipe: Recipe) -> tuple[object, ...]:
        return (
            recipe.toolchain.is_system == was_system,
            _form(recipe.versionsuffix) == _form(old.versionsuffix),
            recipe.toolchain.is_system or recipe.toolchain in visible,
            not is_usual and recipe.version == old.version,
            version_key(recipe.version) >= version_key(old.version),
            target.users[variant_of(recipe)],
            version_key(recipe.version),
            -visible.index(recipe.toolchain) if recipe.toolchain in visible else 0,
        )

    found = sorted(filter(fits, offered), key=merit, reverse=True)
    bootstraps = was_system and old.build_only  # the toolchain's own copy may need this very recipe
    return [each for each in found if bootstraps and each.toolchain.is_system] or found


def _for_gpus(suffix: str) -> bool:
    return bool(re.search(r"-(CUDA|ROCm)\b", suffix))


def _form(suffix: str) -> str:
    return re.sub(r"-\d[\w.]*", "", suffix)


class Closures:
    """What loading a module loads."""

    def __init__(self, recipes: Recipes, resolver: Resolver) -> None:
        self._recipes, self._resolver = recipes, resolver
        self._known: dict[str, dict[str, str]] = {}

    def of(self, recipe: Recipe) -> Pins:
        if recipe.module not in self._known:
            pins = self._known[recipe.module] = {}
            for dependency in recipe.dependencies:
                module = "" if dependency.build_only else self._resolver.module_of(dependency, recipe.toolchain)
                if module and (below := self._recipes.find(module)):
                    pins.update(self.of(below))
            if recipe.package.easyblock != "ModuleRC":
                pins[recipe.name] = recipe.module
        return self._known[recipe.module]

    def recipes(self, tops: Iterable[Recipe]) -> list[Recipe]:
        modules = {module: None for top in tops for module in self.of(top).values()}
        return list(filter(None, map(self._recipes.find, modules)))

    def agreeing(self, choices: Sequence[Sequence[Recipe]], pins: Pins) -> list[Recipe] | None:
        """One of each list, the earlier the better."""
        tries = iter(range(MAX_TRIES))
        order = sorted(range(len(choices)), key=lambda at: len(choices[at]))

        def search(done: int, pins: Pins) -> Iterator[dict[int, Recipe]]:
            if done == len(order):
                yield {}
                return
            for recipe in choices[order[done]]:
                loaded = self.of(recipe)
                if agree(pins, loaded) and (recipe is choices[order[done]][0] or next(tries, None) is not None):
                    yield from ({order[done]: recipe} | rest for rest in search(done + 1, {**pins, **loaded}))

        found = next(search(0, pins), None)
        return None if found is None else [found[at] for at in range(len(choices))]


def agree(one: Pins, other: Pins) -> bool:
    return all(one.get(name, module) == module for name, module in other.items())
