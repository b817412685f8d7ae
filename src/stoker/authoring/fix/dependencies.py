"""Add the dependency that has what the build lacked, or take another version of one."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.port.generation import Generation, variant_of
from stoker.authoring.port.porter import Porter
from stoker.authoring.port.rewriting import rewritten
from stoker.authoring.python_needs import with_dependency
from stoker.diagnose.model import Finding
from stoker.plan.catalog import RecipeFinder
from stoker.plan.resolver import Resolver
from stoker.recipe.model import Recipe
from stoker.versions import version_key

MOST_PROVIDERS = 3
MOST_VERSIONS = 3
# Packages that only ever serve a build, whatever was asked of them.
TOOLS = re.compile(
    r"(?i)pkg-?conf(ig)?|cmake|meson.*|ninja|auto(tools|conf|make)|libtool|m4|bison|flex|cython|hatch.*|flit.*|poetry.*|setuptools.*|scikit-build.*|maturin"
)
BY_PROVIDER = {"pkg-config": "pkgconf", "automake": "Autotools", "autoconf": "Autotools", "libtool": "Autotools"}

Suppliers = Callable[[Finding], Sequence[str]]
"""The names of packages that may have a finding's subject, the likeliest first."""


class DependencyEdits:
    def __init__(self, recipe: Recipe, finder: RecipeFinder, suppliers: Suppliers) -> None:
        self._finder, self._suppliers = finder, suppliers
        self.generation = Generation.of(recipe.toolchain, finder, Resolver(finder))

    def providing(
        self, finding: Finding, setback: Setback, build_only: bool, only: Callable[[str], bool] = bool
    ) -> Iterator[Remedy]:
        is_early = setback.phase not in ("sanity", "audit")
        build_only = is_early and (build_only or finding.subject_type == "program")
        names = [name for each in self._suppliers(finding) for name in (BY_PROVIDER.get(each.lower(), each), each)]
        present = [
            name
            for name in dict.fromkeys(names)
            if name != setback.recipe.name and self.generation.offered(name, setback.recipe.toolchain)
        ]
        for name in [*filter(only, present)][:MOST_PROVIDERS]:
            yield from self.adding(name, setback, build_only or (is_early and bool(TOOLS.fullmatch(name))))

    def adding(self, name: str, setback: Setback, build_only: bool) -> Iterator[Remedy]:
        """A build dependency that is needed later becomes a full one."""
        listed = [each for each in setback.recipe.dependencies if each.name == name]
        if listed and (build_only or not all(each.build_only for each in listed)):
            yield from self.other_versions(name, setback)
            return
        offered = [
            each
            for each in self.generation.offered(name, setback.recipe.toolchain)
            if all(each.version == old.version for old in listed)
        ]
        for provider in offered[:MOST_VERSIONS]:
            change = partial(with_dependency, provider=provider, generation=self.generation, build_only=build_only)
            yield Remedy(f"add the {'build ' * build_only}dependency {provider.module}", change)

    def other_versions(self, name: str, setback: Setback) -> Iterator[Remedy]:
        """The newer ones first."""
        for old in setback.recipe.dependencies:
            if _plain(old.name) in (_plain(name), *map(_plain, self._named_like(name, setback))):
                others = [
                    each
                    for each in self.generation.offered(old.name, setback.recipe.toolchain)
                    if variant_of(each) != variant_of(old)
                ]
                others.sort(key=lambda each: version_key(each.version) < version_key(old.version))
                for new in others[:MOST_VERSIONS]:
                    yield Remedy(f"take {new.module} in place of {old.version}", partial(self._with_version, new=new))

    def suspected(self, words: set[str], setback: Setback) -> Iterator[Remedy]:
        """Code that uses another version of a library fails to compile, and nothing says which library it is."""
        plain = set(map(_plain, words))
        for each in setback.recipe.dependencies:
            if _plain(each.name) in plain and not TOOLS.fullmatch(each.name):
                yield from self.other_versions(each.name, setback)

    def aligning(self) -> Iterator[Remedy]:
        """For a recipe that can't be planned."""

        def change(text: str, recipe: Recipe) -> str:
            porter = Porter(self.generation, self._finder)
            return porter.realigned(text, recipe)

        yield Remedy("give the dependencies the versions that the toolchain's other recipes use", change)

    def _named_like(self, subject: str, setback: Setback) -> Sequence[str]:
        if any(_plain(each.name) == _plain(subject) for each in setback.recipe.dependencies):
            return ()
        return self._suppliers(replace(setback.findings[0], subject=subject)) if setback.findings else ()

    def _with_version(self, text: str, recipe: Recipe, new: Recipe) -> str:
        named = new.toolchain if new.toolchain.is_system and not recipe.toolchain.is_system else None
        changes = {
            at: replace(
                old,
                version=new.version,
                versionsuffix=new.versionsuffix,
                toolchain=named or (old.toolchain if recipe.toolchain.is_system else None),
            )
            for at, old in enumerate(recipe.dependencies)
            if old.name == new.name
        }
        return rewritten(text, recipe, recipe.toolchain, changes)


def _plain(name: str) -> str:
    return re.sub(r"^lib|[-_.]", "", name.lower())
