"""All that recipes need, in EasyBuild's order, and which of it is installed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stoker.api.placing import placer_for
from stoker.api.planning import finder_for
from stoker.naming import PackageId, Placement, hidden_name
from stoker.plan.graph import Node, edges_of, walk
from stoker.plan.missing import missing_error
from stoker.plan.model import Edge
from stoker.plan.placement import Placer
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.store.upstream import Layers


class ListedRecipe(NamedTuple):
    path: str
    placement: Placement
    installed: bool
    named: bool
    needs: tuple[tuple[str, bool], ...] = ()  # the recipes of its dependencies, and whether each is for the build only


def named_row(recipe: Recipe, index: RecipeIndex, settings: Settings) -> ListedRecipe:
    placer = placer_for(finder_for([recipe], index, settings), settings)
    return _named_row(recipe, placer, settings)


def _named_row(recipe: Recipe, placer: Placer, settings: Settings) -> ListedRecipe:
    hidden = settings.hidden or recipe.package.parameters.get("hidden")
    module = hidden_name(recipe.module) if hidden else recipe.module
    installed = Layers(settings, placer.planned).installed(module) is not None
    return ListedRecipe(recipe.path, placer.of(recipe).named_as(PackageId.of(module)), installed, True)


def closure(named: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> list[ListedRecipe]:
    """Unlike a plan, it has the build tools of what is installed, even if they are gone."""
    catalog = finder_for(named, index, settings)
    placer = placer_for(catalog, settings)
    store = Layers(settings, placer.planned)
    filters = DependencyFilter(settings.filter_deps)

    def installed_as(module: str) -> str | None:
        return next(filter(store.installed, (module, hidden_name(module))), None)

    resolver = Resolver(catalog, lambda module: installed_as(module) is not None, settings)
    nodes = walk(
        catalog, lambda recipe: () if recipe.name in settings.use_host else edges_of(recipe, resolver, filters)
    )
    edges = [(node.recipe, edge) for node in nodes.values() for edge in node.edges]
    absent = [(recipe, edge) for recipe, edge in edges if edge.module not in nodes and not installed_as(edge.module)]
    if missing := [(recipe, edge) for recipe, edge in absent if not edge.dependency.external_module]:
        raise missing_error(missing, catalog)
    hidden = {edge.module for _, edge in edges if edge.dependency.hidden or edge.dependency.name in settings.hide_deps}

    def row(module: str) -> ListedRecipe:
        if module in catalog.named:
            return _named_row(nodes[module].recipe, placer, settings)
        installed = installed_as(module)
        name = installed or (hidden_name(module) if module in hidden else module)
        recipe = nodes[module].recipe
        return ListedRecipe(recipe.path, placer.of(recipe).named_as(PackageId.of(name)), installed is not None, False)

    def needs(module: str) -> tuple[tuple[str, bool], ...]:
        known = (edge for edge in nodes[module].edges if edge.module in nodes)
        return tuple((nodes[edge.module].recipe.path, edge.dependency.build_only) for edge in known)

    return [row(module)._replace(needs=needs(module)) for module in _in_order(list(catalog.named), nodes)]


def _in_order(named: list[str], nodes: dict[str, Node]) -> Iterator[str]:
    """In rounds: what lacks nothing is listed, and each of the others brings in one more of its dependencies."""
    waiting = {module: _needs(nodes[module], nodes) for module in named}
    done: set[str] = set()
    while waiting:
        before = -1
        while before != len(done):
            before = len(done)
            for module in list(waiting):
                waiting[module] = [need for need in waiting[module] if need not in done]
                if not waiting[module]:
                    del waiting[module]
                    done.add(module)
                    yield module
        wanted = [next((need for need in needs if need not in waiting), None) for needs in waiting.values()]
        waiting |= {module: _needs(nodes[module], nodes) for module in wanted if module}


def _needs(node: Node, nodes: dict[str, Node]) -> list[str]:
    """What is needed both to build and to run has the place of the former. The toolchain comes last."""
    tools = [(each.name, each.version) for each in node.recipe.dependencies if each.build_only]

    def place(edge: Edge) -> tuple[bool, int]:
        package = (edge.dependency.name, edge.dependency.version)
        return edge.is_toolchain, tools.index(package) if package in tools else len(tools)

    return [edge.module for edge in sorted(node.edges, key=place) if edge.module in nodes]
