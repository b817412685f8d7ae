"""Follow the extensions that a dependency gave up, as Python did to Python-bundle-PyPI and Perl to Perl-bundle-CPAN."""

from collections.abc import Iterable, Sequence

from packaging.utils import canonicalize_name

from stoker.authoring.port.choosing import Closures, agree
from stoker.authoring.port.generation import Generation
from stoker.recipe.model import Recipe, ToolchainName

MANY_EXTENSIONS = 20

Extensions = frozenset[str]


class Estate:
    """The extensions that a recipe's old dependencies held, and that the new ones of the same names don't."""

    def __init__(self, before: Sequence[Recipe], after: Sequence[Recipe], closures: Closures) -> None:
        self._before, self._after, self._closures = before, after, closures
        below = closures.recipes(after)
        self._loaded = {each.name: each.module for each in below}
        self.moved = _given_up(closures.recipes(before), below)
        self._absent = self.moved.difference(*map(_extensions, below))

    def claim(self, options: Iterable[Recipe]) -> Recipe | None:
        """The first that took some over. It must not shadow a copy that is loaded anyway."""
        for each in options:
            is_loaded, closure = each.name in self._loaded, self._closures.of(each)
            if _is_heir(each, self.moved if is_loaded else self._absent) and agree(self._loaded, closure):
                self._loaded |= closure
                return each
        return None

    def unclaimed(self, generation: Generation, toolchain: ToolchainName) -> list[tuple[Recipe, Recipe]]:
        """Each dependency that gave up many, with the recipe that has most of them, unless that is loaded."""
        found = []
        for old in self._before:
            lost = _given_up([old], self._after) & self._absent
            others = generation.recipes if len(lost) >= MANY_EXTENSIONS else ()
            names = {each.name for each in others if 2 * len(_extensions(each) & lost) > len(lost)}
            heirs = (generation.usual(name, toolchain) for name in sorted(names))
            if names.isdisjoint(self._loaded) and (heir := next(filter(None, heirs), None)):
                found.append((old, heir))
        return found


def _extensions(recipe: Recipe) -> Extensions:
    return frozenset(canonicalize_name(part.name) for part in recipe.extensions)


def _given_up(old: Iterable[Recipe], new: Iterable[Recipe]) -> Extensions:
    after = {recipe.name: recipe for recipe in new}
    return frozenset().union(*(_extensions(each) - _extensions(after[each.name]) for each in old if each.name in after))


def _is_heir(recipe: Recipe, lost: Extensions) -> bool:
    """It is one of them, or consists mostly of them."""
    held = _extensions(recipe)
    return canonicalize_name(recipe.name) in lost or 2 * len(held & lost) > len(held)
