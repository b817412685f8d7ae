"""From the named recipes to all that they stand on. It asks no prefix and no host, so the answer holds anywhere."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.graph import edges_of
from stoker.plan.model import Edge
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.model import Recipe

Renewed = dict[str, tuple[str, ...]]
"""Installs that are to be current though nobody named them, each with the known reasons to build it again."""


class RecipeFault(Struct, frozen=True):
    """Why a recipe can't be read or followed. That stops only a plan that reaches it: the host may stand in above."""

    cause: str
    file: str | None = None
    line: int | None = None
    hint: str | None = None


class Resolution(Struct, frozen=True):
    """Plain data, which survives a round trip through msgspec. Its tables go by a module's visible name."""

    requested: tuple[str, ...]
    recipes: dict[str, Recipe]
    edges: dict[str, tuple[Edge, ...]]
    faults: dict[str, RecipeFault] = {}
    renewed: Renewed = {}  # they are among the requested

    @property
    def named(self) -> dict[str, Recipe]:
        return {module: self.recipes[module] for module in self.requested}

    def find(self, module: str) -> Recipe | None:
        if module in self.faults and module not in self.recipes:
            raise self._error(module)
        return self.recipes.get(module)

    def edges_from(self, module: str) -> tuple[Edge, ...]:
        if module in self.faults:
            raise self._error(module)
        return self.edges[module]

    def _error(self, module: str) -> InputError:
        fault = self.faults[module]
        return InputError(fault.cause, file=fault.file, line=fault.line, hint=fault.hint)


def resolve(finder: RecipeFinder, filter_deps: Iterable[str] = (), resolver: Resolver | None = None) -> Resolution:
    resolver, filters = resolver or Resolver(finder), DependencyFilter(filter_deps)
    resolution = Resolution(tuple(finder.named), {}, {}, {})
    queue, queued = list(finder.named), set(finder.named)
    for module in queue:
        try:
            if (recipe := finder.find(module)) is None:
                continue
            resolution.recipes[module] = recipe
            resolution.edges[module] = edges = edges_of(recipe, resolver, filters)
        except InputError as error:
            resolution.faults[module] = RecipeFault(error.cause, error.file, error.line, error.hint)
            continue
        new = [edge.module for edge in edges if edge.module not in queued and not edge.dependency.external_module]
        queued.update(new)
        queue += new
    lacking = queued - resolution.recipes.keys() - resolution.faults.keys()
    return _with_candidates(resolution, lacking, resolver) if lacking else resolution


def _with_candidates(resolution: Resolution, lacking: set[str], resolver: Resolver) -> Resolution:
    """Where no recipe provides a dependency, an install with any of the subtoolchains will do."""

    def widened(edge: Edge, recipe: Recipe) -> Edge:
        if edge.module not in lacking:
            return edge
        return replace(edge, candidates=tuple(resolver.candidates(edge.dependency, recipe.toolchain)))

    recipes = resolution.recipes
    edges = {name: tuple(widened(edge, recipes[name]) for edge in own) for name, own in resolution.edges.items()}
    return replace(resolution, edges=edges)
