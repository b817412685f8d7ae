"""How often `stoker port` chooses the dependencies that the authors of the public recipes chose.

usage: python benchmarks/ports.py [FROM:TO...] [--misses] [--index-dir DIR]

A case is a release that has a public recipe in both generations, with toolchains of one name. The newer recipes are
hidden, 64 at a time, and the older ones are ported together. A port agrees if its module and those of its dependencies
and build dependencies are the hidden recipe's.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stoker.authoring.port.generation import Generation
from stoker.authoring.port.porter import Porter
from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.index import RecipeIndex, default_collection
from stoker.recipe.model import Recipe

TUNING = ["2022a:2023a", "2022b:2023a", "2023a:2024a", "2023b:2024a", "2024a:2025a"]
SET_ASIDE = ["2022b:2023b", "2024a:2025b"]  # don't read their misses
AT_A_TIME = 64

Case = tuple[Recipe, Recipe]


class Without:
    """An index that lacks some modules."""

    def __init__(self, index: RecipeIndex, hidden: set[str]) -> None:
        self._index, self._hidden = index, hidden
        self.load, self.names, self.stamp_of = index.load, index.names, index.stamp_of

    def has(self, module: str) -> bool:
        return module not in self._hidden and self._index.has(module)

    def find(self, module: str) -> Recipe | None:
        return None if module in self._hidden else self._index.find(module)

    def modules_named(self, name: str) -> list[str]:
        return [module for module in self._index.modules_named(name) if module not in self._hidden]


def cases_of(old: str, new: str, finder: RecipeFinder) -> list[Case]:
    def releases(label: str) -> dict[tuple[str, ...], Recipe]:
        recipes = Generation.called(label, finder, Resolver(finder)).recipes
        own = (each for each in recipes if each.dependencies)
        return {(each.name, each.version, each.versionsuffix, each.toolchain.name): each for each in own}

    before, after = releases(old), releases(new)
    return [(before[key], after[key]) for key in sorted(before.keys() & after.keys())]


def names_needed(recipe: Recipe) -> set[tuple[str, bool]]:
    return {(need.name, need.build_only) for need in recipe.dependencies}


def modules_of(recipe: Recipe, resolver: Resolver) -> set[str]:
    needs = (resolver.module_of(need, recipe.toolchain) + " (build)" * need.build_only for need in recipe.dependencies)
    return {recipe.module, *needs}


def misses(cases: list[Case], label: str, index: RecipeIndex) -> Iterator[str]:
    """For each case, how its port differs. Empty if it agrees."""
    finder = RecipeFinder([old for old, _ in cases], Without(index, {new.module for _, new in cases}), index.folders)
    porter, public = Porter(Generation.called(label, finder, Resolver(finder)), finder), Resolver(index)
    for old, new in cases:
        try:
            got, wanted = modules_of(porter.port(old).new, Resolver(porter)), modules_of(new, public)
        except InputError as error:
            yield f"refused: {error.cause}"
        else:
            yield f"has {sorted(got - wanted)}, not {sorted(wanted - got)}" * (got != wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="*", default=TUNING + SET_ASIDE, metavar="FROM:TO")
    parser.add_argument("--misses", action="store_true", help="show how each port differs")
    parser.add_argument("--index-dir", type=Path, help="keep the recipes there as read, for the next run")
    given = parser.parse_args()
    index = RecipeIndex([default_collection()], given.index_dir, lenient=True)
    for pair in given.pairs:
        source, target = pair.split(":")
        cases = cases_of(source, target, RecipeFinder([], index, index.folders))
        batches = -(-len(cases) // AT_A_TIME)
        total, agreeing = Counter[bool](), Counter[bool]()
        for batch in (cases[start::batches] for start in range(batches)):
            for (old, new), miss in zip(batch, misses(batch, target, index), strict=True):
                same_names = names_needed(old) == names_needed(new)
                total[same_names] += 1
                agreeing[same_names] += not miss
                if miss and given.misses:
                    print(f"  {'same names' if same_names else 'other names'}: {old.module} {miss}")
        print(
            f"{source} to {target}: {agreeing[True]} of {total[True]} whose authors kept the dependencies' names, "
            f"{agreeing.total()} of all {total.total()}",
            flush=True,
        )
        index.save()


if __name__ == "__main__":
    main()
