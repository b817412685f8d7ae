"""From a dependency, as a recipe writes it, to the name of a module."""

from collections.abc import Callable

from stoker.recipe.model import Dependency, ToolchainName, full_version
from stoker.toolchains.hierarchy import Recipes, hierarchy


class Resolver:
    """Keep one for many recipes: it remembers hierarchies and answers."""

    def __init__(self, recipes: Recipes, is_installed: Callable[[str], bool] = lambda module: False) -> None:
        self._recipes = recipes
        self._is_installed = is_installed
        self._hierarchies: dict[ToolchainName, tuple[ToolchainName, ...]] = {}
        self._answers: dict[tuple[str, str, str, ToolchainName], str] = {}

    def module_of(self, dependency: Dependency, toolchain: ToolchainName) -> str:
        """The module that a recipe with this toolchain means, without the dot that would hide it.

        The highest toolchain with a recipe wins, then the highest with an install, then the recipe's own.
        """
        if dependency.external_module:
            return dependency.external_module
        if dependency.toolchain:
            return _module(dependency, dependency.toolchain)
        question = (dependency.name, dependency.version, dependency.versionsuffix, toolchain)
        if question not in self._answers:
            candidates = self.candidates(dependency, toolchain)
            self._answers[question] = (
                next(filter(self._recipes.has, candidates), None)
                or next(filter(self._is_installed, candidates), None)
                or candidates[0]
            )
        return self._answers[question]

    def candidates(self, dependency: Dependency, toolchain: ToolchainName) -> list[str]:
        """The modules that could satisfy a dependency, best first."""
        levels = (dependency.toolchain,) if dependency.toolchain else self.hierarchy(toolchain)
        return [_module(dependency, level) for level in levels]

    def hierarchy(self, toolchain: ToolchainName) -> tuple[ToolchainName, ...]:
        if toolchain not in self._hierarchies:
            self._hierarchies[toolchain] = hierarchy(toolchain, self._recipes)
        return self._hierarchies[toolchain]


def _module(dependency: Dependency, toolchain: ToolchainName) -> str:
    return f"{dependency.name}/{full_version(dependency.version, toolchain, dependency.versionsuffix)}"
