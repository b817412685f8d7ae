"""A generation of toolchains, such as 2024a, and what its recipes use."""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property

from stoker.errors import InputError, did_you_mean
from stoker.plan.catalog import RecipeFinder
from stoker.plan.resolver import Resolver
from stoker.recipe.model import Dependency, Recipe, ToolchainName
from stoker.toolchains.mapping import abilities, map_hierarchy
from stoker.toolchains.table import SUBTOOLCHAINS
from stoker.versions import version_key

Variant = tuple[str, str, str]  # name, version and suffix


def variant_of(package: Recipe | Dependency) -> Variant:
    return package.name, package.version, package.versionsuffix


class Generation:
    """All toolchains that stand on one GCCcore. Of those with one name, `tops` decide which is meant."""

    def __init__(self, label: str, tops: list[ToolchainName], finder: RecipeFinder, resolver: Resolver) -> None:
        self.label, self._finder, self._resolver = label, finder, resolver
        self.core = resolver.hierarchy(tops[0])[-1]
        kin = [top for top in tops if self.has(top)]
        self._tops = sorted(kin, key=lambda top: (-len(abilities(top.name)), top != tops[0]))
        self.levels = {level.name: level for top in reversed(kin) for level in resolver.hierarchy(top)}
        self.asked_for: ToolchainName | None = None  # the toolchain by which the user named it
        self._named: dict[str, list[Recipe]] = {}

    @classmethod
    def called(cls, label: str, finder: RecipeFinder, resolver: Resolver) -> "Generation":
        """`2024a`, or one of its toolchains, as in `foss,2024a`, `foss/2024a` or `GCC-13.3.0`."""
        split = re.fullmatch(r"(.+?)(?:[,/]|-(?=\d))(.+)", label.strip())
        name, version = split.groups() if split else ("", label.strip())
        first = [name] if name else ["foss", "intel", "GCC"]
        names = [*first, *sorted(SUBTOOLCHAINS.keys() - {*first, "system"})]
        tops = [ToolchainName(each, version) for each in names if finder.has(f"{each}/{version}")]
        if not tops or (name and tops[0].name != name):
            known = [module if name else module.partition("/")[2] for module in finder.modules_named(first[0])]
            hint = did_you_mean(f"{name}/{version}" if name else version, known) or "name one as in 2024a or GCC,13.3.0"
            raise InputError(f"there is no recipe of a toolchain {label!r:.80}", hint=hint)
        generation = cls(label, [*tops, *_usual_tops(tops[0], finder, resolver)], finder, resolver)
        generation.asked_for = tops[0] if name else None
        return generation

    @classmethod
    def of(cls, toolchain: ToolchainName, finder: RecipeFinder, resolver: Resolver) -> "Generation":
        return cls(toolchain.version, [toolchain, *_usual_tops(toolchain, finder, resolver)], finder, resolver)

    def has(self, toolchain: ToolchainName) -> bool:
        return self._resolver.hierarchy(toolchain)[-1] == self.core

    def toolchain_for(self, old: ToolchainName) -> ToolchainName:
        """The one of the same name, or else the lowest that can do as much."""
        if old.is_system:
            return old
        if old.name in self.levels:
            return self.levels[old.name]
        versions = (module.partition("/")[2] for module in self._finder.modules_named(old.name))
        if own := [version for version in versions if self.has(ToolchainName(old.name, version))]:
            return ToolchainName(old.name, max(own, key=version_key))
        below = {level.name for level in self._resolver.hierarchy(old)[1:] if level.name != "GCCcore"}
        for top in self._tops:
            levels = self._resolver.hierarchy(top)
            if below & {level.name for level in levels}:
                with suppress(InputError):
                    return map_hierarchy([old], levels)[old]
        hint = f"write a recipe of {old.name} for {self.core.name} {self.core.version}, or use --try-toolchain"
        raise InputError(f"{self.label} has no toolchain like {old.name}", hint=hint)

    def lowest_above(self, toolchains: set[ToolchainName]) -> ToolchainName | None:
        """The lowest toolchain whose recipes can use those of all these."""
        able = (top for top in (*toolchains, *self.levels.values()) if toolchains <= set(self._resolver.hierarchy(top)))
        return min(able, key=lambda top: (len(self._resolver.hierarchy(top)), top.name), default=None)

    def named(self, name: str) -> list[Recipe]:
        """A package's recipes in this generation, and those with no toolchain."""
        if name not in self._named:
            recipes = filter(None, map(self._readable, self._finder.modules_named(name)))
            self._named[name] = [each for each in recipes if each.toolchain.is_system or self.has(each.toolchain)]
        return self._named[name]

    def offered(self, name: str, toolchain: ToolchainName) -> list[Recipe]:
        """Those that a recipe with this toolchain, or a higher one, could use. The usual one comes first."""
        visible = self._resolver.hierarchy(toolchain)
        found = [
            each
            for each in self.named(name)
            if each.toolchain.is_system or self.lowest_above({toolchain, each.toolchain})
        ]

        def merit(other: Recipe) -> tuple[object, ...]:
            used = self.users[variant_of(other)] if len(found) > 1 else 0
            return other.toolchain in visible, not other.versionsuffix, used, version_key(other.version)

        return sorted(found, key=merit, reverse=True)

    def usual(self, name: str, toolchain: ToolchainName) -> Recipe | None:
        return next(iter(self.offered(name, toolchain)), None)

    @cached_property
    def recipes(self) -> list[Recipe]:
        marks = [f"-{level.name}-{level.version}" for level in self.levels.values() if not level.is_system]
        modules = (module for name in sorted(self._finder.names()) for module in self._finder.modules_named(name))
        recipes = (self._readable(module) for module in modules if any(mark in module for mark in marks))
        return [recipe for recipe in recipes if recipe and self.has(recipe.toolchain)]

    @cached_property
    def users(self) -> Counter[Variant]:
        """How many packages depend on each."""
        uses = {(recipe.name, variant_of(need)) for recipe in self.recipes for need in recipe.dependencies}
        return Counter(variant for _, variant in uses)

    @cached_property
    def without_toolchain(self) -> list[Dependency]:
        """What its recipes take from the system's toolchain."""
        needs = (need for recipe in self.recipes for need in recipe.dependencies)
        return [need for need in needs if need.toolchain and need.toolchain.is_system]

    def nearest_to(self, recipe: Recipe) -> Recipe | None:
        """The package's recipe, in this generation or a later one, that tells most about what it needs here."""
        mine = version_key(self.core.version)
        found = []
        for other in filter(None, map(self._readable, self._finder.modules_named(recipe.name))):
            core = self._resolver.hierarchy(other.toolchain)[-1]
            if core.name == self.core.name and version_key(core.version) >= mine and other.module != recipe.module:
                differs = (other.version != recipe.version, other.versionsuffix != recipe.versionsuffix)
                found.append(((differs[0], version_key(core.version), differs[1], version_key(other.version)), other))
        return min(found, key=lambda each: each[0])[1] if found else None

    def is_usual(self, dependency: Dependency) -> bool:
        rivals = [count for (name, _, _), count in self.users.items() if name == dependency.name]
        return self.users[variant_of(dependency)] >= max(rivals, default=0)

    def _readable(self, module: str) -> Recipe | None:
        try:
            return self._finder.find(module)
        except InputError:
            return None


def _usual_tops(toolchain: ToolchainName, finder: RecipeFinder, resolver: Resolver) -> list[ToolchainName]:
    """The foss and intel that share its GCCcore; 2024a goes before 2024.05."""
    core = resolver.hierarchy(toolchain)[-1]
    tops = [ToolchainName(*module.split("/", 1)) for name in ("foss", "intel") for module in finder.modules_named(name)]
    kin = [top for top in tops if resolver.hierarchy(top)[-1] == core]
    return sorted(kin, key=lambda top: (not top.version[-1].isalpha(), top.version))
