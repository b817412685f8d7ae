"""Walk from the named recipes to all that they need."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct

from stoker.errors import InputError
from stoker.plan.model import Edge
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.model import SYSTEM, Dependency, Recipe


class RecipeSet(Protocol):
    @property
    def named(self) -> Mapping[str, Recipe]: ...

    def find(self, module: str, /) -> Recipe | None: ...


class Node(Struct, frozen=True):
    recipe: Recipe
    edges: tuple[Edge, ...]


def edges_of(recipe: Recipe, resolver: Resolver, filters: DependencyFilter) -> tuple[Edge, ...]:
    """The toolchain, then the build dependencies, then the others, then `source_deps`; each module once."""
    edges: dict[str, Edge] = {}
    if not recipe.toolchain.is_system:
        name, version, line = recipe.toolchain.name, recipe.toolchain.version, recipe.lines.get("toolchain", 0)
        toolchain = Dependency(name, version, toolchain=SYSTEM, hidden=recipe.toolchain_is_hidden, line=line)
        edges[f"{name}/{version}"] = Edge(toolchain, f"{name}/{version}", is_toolchain=True)
    for dependency in sorted(recipe.dependencies, key=lambda each: not each.build_only):
        if not filters.drops(dependency.name, dependency.version):
            module = resolver.module_of(dependency, recipe.toolchain)
            if module not in edges or edges[module].build_only:
                edges.pop(module, None)
                edges[module] = Edge(dependency, module)
    for dependency in recipe.source_dependencies:
        if not filters.drops(dependency.name, dependency.version):
            module = resolver.module_of(dependency, recipe.toolchain)
            edges.setdefault(module, Edge(dependency, module, for_sources=True))
    return tuple(edges.values())


def walk(catalog: RecipeSet, edges: Callable[[Recipe], tuple[Edge, ...]]) -> dict[str, Node]:
    """The nodes by module, dependencies first. An edge to a module with no recipe leads to no node."""
    done: dict[str, Node] = {}
    trail: dict[str, tuple[Node, Iterator[Edge]]] = {}  # a stack of our own, as chains may be thousands deep

    def enter(module: str, recipe: Recipe) -> None:
        node = Node(recipe, edges(recipe))
        trail[module] = (node, iter(node.edges))

    for root, recipe in catalog.named.items():
        if root not in done:
            enter(root, recipe)
        while trail:
            node, remaining = next(reversed(trail.values()))
            for edge in remaining:
                if edge.module in done or edge.dependency.external_module:
                    continue
                if edge.module in trail:
                    raise _cycle(trail, node, edge)
                if found := catalog.find(edge.module):
                    enter(edge.module, found)
                    break
            else:
                done[trail.popitem()[0]] = node
    return done


def _cycle(trail: Mapping[str, object], node: Node, edge: Edge) -> InputError:
    modules = list(trail)
    ring = [*modules[modules.index(edge.module) :], edge.module]
    shown = ring if len(ring) <= 20 else [*ring[:10], f"({len(ring) - 15} more)", *ring[-5:]]
    return InputError(
        f"the dependencies form a cycle: {' → '.join(shown)}",
        file=node.recipe.path,
        line=edge.dependency.line,
        hint="remove one of these dependencies, or let it name a bootstrap build with another toolchain or suffix",
    )
