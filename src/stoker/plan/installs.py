"""What a prefix holds for the modules of a plan, and which of them go by a hidden name."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from msgspec.structs import replace

from stoker.naming import PackageId, hidden_name
from stoker.plan.model import Edge, Installed


class Installs:
    """A `module` is a visible name. A `name` is what `module load` takes, with the dot if it is hidden."""

    def __init__(
        self, installed: Callable[[str], Installed | None], named: Collection[str], hide_deps: Collection[str]
    ) -> None:
        self.under = cache(installed)
        self.of = cache(lambda module: self.under(module) or self.under(hidden_name(module)))
        self._named = named
        self._hide_deps = hide_deps
        self._to_hide: set[str] = set()

    def bind(self, edges: Iterable[Edge]) -> tuple[Edge, ...]:
        """Lead each edge that has no recipe to the best candidate that is installed, and note what is to be hidden."""
        bound = tuple(self._to_an_install(edge) if edge.candidates else edge for edge in edges)
        for edge in bound:
            if edge.dependency.hidden or edge.dependency.name in self._hide_deps:
                self._to_hide.add(edge.module)
        return bound

    def name_of(self, module: str, always_hidden: bool = False) -> str:
        """Both names share one install folder, so a dependency keeps the one that it is installed under."""
        hidden = hidden_name(module)
        if module in self._named:
            stays_hidden = PackageId.of(module).name in self._hide_deps and self.under(hidden)
            return hidden if always_hidden or (stays_hidden and not self.under(module)) else module
        names = (hidden, module) if always_hidden or module in self._to_hide else (module, hidden)
        return next(filter(self.under, names), names[0])

    def _to_an_install(self, edge: Edge) -> Edge:
        return replace(edge, module=next(filter(self.of, edge.candidates), edge.module))
