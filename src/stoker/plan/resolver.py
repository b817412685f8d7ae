"""From a dependency, as a recipe writes it, to the name of a module."""

from collections.abc import Callable
from itertools import chain

from stoker.recipe.model import SYSTEM, Dependency, ToolchainName, full_version
from stoker.settings import Settings
from stoker.toolchains.hierarchy import Recipes, hierarchy
from stoker.toolchains.table import SUBTOOLCHAINS


class Resolver:
    """Keep one for many recipes: it remembers hierarchies and answers."""

    def __init__(
        self,
        recipes: Recipes,
        is_installed: Callable[[str], bool] = lambda module: False,
        settings: Settings | None = None,
    ) -> None:
        self._lowest_first = bool(settings and settings.minimal_toolchains)
        self._installs_first = bool(settings and settings.use_existing_modules)
        self._with_system = bool(settings and settings.add_system_to_minimal_toolchains)
        self._families = SUBTOOLCHAINS
        if settings and settings.include_toolchains:
            from stoker.toolchains.site import read_toolchains

            self._families = SUBTOOLCHAINS | read_toolchains(settings.include_toolchains).subtoolchains
        self._recipes = recipes
        self._is_installed = is_installed
        self._hierarchies: dict[ToolchainName, tuple[ToolchainName, ...]] = {}
        self._answers: dict[tuple[str, str, str, ToolchainName], str] = {}

    def module_of(self, dependency: Dependency, toolchain: ToolchainName) -> str:
        """The module that a recipe with this toolchain means, without the dot that would hide it.

        The highest toolchain with a recipe wins, then the highest with an install, then the recipe's own.
        The settings may put installs first, and prefer the lowest toolchain with a recipe.
        """
        if dependency.external_module:
            return dependency.external_module
        if dependency.toolchain:
            return _module(dependency, dependency.toolchain)
        question = (dependency.name, dependency.version, dependency.versionsuffix, toolchain)
        if question not in self._answers:
            candidates = self.candidates(dependency, toolchain)
            with_recipe = filter(self._recipes.has, reversed(candidates) if self._lowest_first else candidates)
            installed = filter(self._is_installed, candidates)
            ranked = chain(installed, with_recipe) if self._installs_first else chain(with_recipe, installed)
            self._answers[question] = next(ranked, candidates[0])
        return self._answers[question]

    def candidates(self, dependency: Dependency, toolchain: ToolchainName) -> list[str]:
        """The modules that could satisfy a dependency, the highest toolchain first."""
        levels = (dependency.toolchain,) if dependency.toolchain else self.hierarchy(toolchain)
        return [_module(dependency, level) for level in levels]

    def hierarchy(self, toolchain: ToolchainName) -> tuple[ToolchainName, ...]:
        if toolchain not in self._hierarchies:
            levels = hierarchy(toolchain, self._recipes, self._families)
            self._hierarchies[toolchain] = (
                (*levels, SYSTEM) if self._with_system and not toolchain.is_system else levels
            )
        return self._hierarchies[toolchain]


def _module(dependency: Dependency, toolchain: ToolchainName) -> str:
    return f"{dependency.name}/{full_version(dependency.version, toolchain, dependency.versionsuffix)}"
