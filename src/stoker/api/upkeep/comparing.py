"""How two stacks differ. Each is a lock file, an easystack or a prefix."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from stoker.api.prefix import open_prefix
from stoker.api.upkeep.lock_file import looks_like_a_lock
from stoker.api.upkeep.locking import Run, StackGraph
from stoker.api.upkeep.options import InheritedSettings
from stoker.api.upkeep.recipes import RecipesOfInstalls
from stoker.api.upkeep.repeating import OpenedLock
from stoker.errors import InputError
from stoker.naming import PackageId, hidden_name, visible_name
from stoker.plan import cuda
from stoker.plan.changes import describe_changes
from stoker.plan.circumstances import option_ingredients
from stoker.plan.graph import edges_of
from stoker.plan.ingredients import NEEDS, Ingredient, Ingredients, Kind, from_stored
from stoker.plan.keys import MADE_BY_EB, Identify, need_subject, recipe_ingredients
from stoker.plan.missing import missing_error
from stoker.plan.model import Edge, Installed
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.model import Recipe, Source
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.sources.shelf import Shelf
from stoker.store.manifest import Manifest, manifest_unless_damaged
from stoker.store.query.survey import Survey
from stoker.store.schemes.glance import Glance
from stoker.store.upstream import Layers
from stoker.system.secrets import public_url
from stoker.versions import version_key

_OF_THE_MACHINE = frozenset({Kind.CPU, Kind.BUILDER, Kind.VARIABLE, Kind.SECRET, Kind.EB_OPTIONS})
_GPUS = (Kind.OPTION, "cuda-compute-capabilities")

Makeup = Ingredients | Literal["host", "unknown"]
"""What a package is made of, as far as that is the same on every machine."""


class StackDifference(Struct, frozen=True):
    module: str
    change: Literal["added", "removed", "changed", "replaced"]
    details: tuple[str, ...] = ()
    was: str | None = None  # the module that it replaces: another version or toolchain


class StackMakeup(NamedTuple):
    packages: dict[str, Makeup]
    upstream: Callable[[str], Makeup | None] = lambda module: None  # what a prefix takes from others

    def with_its_share_of(self, modules: Iterable[str]) -> dict[str, Makeup]:
        """An upstream holds much else, so only what the other stack has too counts."""
        lent = ((module, self.upstream(module)) for module in modules if module not in self.packages)
        return self.packages | {module: makeup for module, makeup in lent if makeup is not None}


def makeup_of(
    path: Path, settings: Settings, of_prefix: Callable[[Path], Settings], of_easystack: Callable[[Path], Sequence[Run]]
) -> StackMakeup:
    if path.is_dir():
        return _installed(of_prefix(path))
    if not path.exists():
        raise InputError("there is no such lock file, easystack or prefix", file=path)
    found: dict[str, Makeup] = {}
    if looks_like_a_lock(path):
        opened = OpenedLock(path, settings)
        for run in opened.runs(to_build=False):
            pins = {module: package.sources for module, package in opened.lock.packages.items()}
            found = dict(_resolved(run.graph, pins)) | found
        return StackMakeup(found)
    for names, its_settings in of_easystack(path):
        graph = StackGraph(names, its_settings)
        if missing := graph.missing():
            raise missing_error(missing, graph.finder)
        found = dict(_resolved(graph, {})) | found
    return StackMakeup(found)


def compare(one: StackMakeup, other: StackMakeup) -> list[StackDifference]:
    first, second = one.with_its_share_of(other.packages), other.with_its_share_of(one.packages)
    found = []
    for module in first.keys() & second.keys():
        if details := _details(first[module], second[module]):
            found.append(StackDifference(module, "changed", details))
    gone, new = _by_name(first.keys() - second.keys()), _by_name(second.keys() - first.keys())
    for name in gone.keys() | new.keys():
        if len(gone.get(name, ())) == len(new.get(name, ())) == 1:
            found.append(StackDifference(new[name][0], "replaced", was=gone[name][0]))
        else:
            found += [StackDifference(module, "removed") for module in gone.get(name, ())]
            found += [StackDifference(module, "added") for module in new.get(name, ())]
    return sorted(
        found, key=lambda each: (each.module.partition("/")[0].lower(), version_key(each.module), each.module)
    )


def _by_name(modules: Iterable[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for module in modules:
        names.setdefault(PackageId.of(module).name, []).append(module)
    return names


def _details(old: Makeup, new: Makeup) -> tuple[str, ...]:
    if old == new or "unknown" in (old, new):
        return ()
    if isinstance(old, str) or isinstance(new, str):
        return ("the host stands in for it" if new == "host" else "the host no longer stands in for it",)
    if not all(any(each.subject == _GPUS for each in side) for side in (old, new)):  # then a machine chooses them
        old, new = (tuple(each for each in side if each.subject != _GPUS) for side in (old, new))
    return describe_changes(old, new)


def _resolved(graph: StackGraph, pins: dict[str, dict[str, str]]) -> Iterator[tuple[str, Makeup]]:
    shelf = Shelf(graph.settings)

    def identify(module: str, source: Source) -> str | None:
        return pins.get(module, {}).get(public_url(source.filename)) or shelf.identify(source)

    for module, node in graph.nodes.items():
        if graph.is_the_hosts(node.recipe):
            yield module, "host"
        else:
            yield module, _made_of(node.recipe, node.edges, graph.settings, partial(identify, module))


def _made_of(recipe: Recipe, edges: Iterable[Edge], settings: Settings, identify: Identify) -> Ingredients:
    needs = (Ingredient(*need_subject(edge), "") for edge in edges if not edge.for_sources)
    gpus = cuda.ingredients(cuda.capabilities_for(recipe, replace(settings, rebuild=False), Installed()))
    return (*recipe_ingredients(recipe, identify), *option_ingredients(recipe, settings), *gpus, *needs)


def _recorded_in(manifest: Manifest) -> Makeup:
    stored = (each for each in from_stored(manifest.ingredients) if each.kind not in _OF_THE_MACHINE)
    return (
        "host" if manifest.host else tuple(replace(each, value="") if each.kind in NEEDS else each for each in stored)
    )


def _upstream(layers: Layers, module: str) -> Makeup | None:
    if not (file := layers.upstream_file(module) or layers.upstream_file(hidden_name(module))):
        return None
    glance = Glance.at(file.removesuffix(".lua"))
    manifest = manifest_unless_damaged(glance.root) if glance and glance.root else None
    return _recorded_in(manifest) if manifest and manifest.key != MADE_BY_EB else "unknown"


def _installed(settings: Settings) -> StackMakeup:
    survey = Survey(open_prefix(settings))
    if not (settings.software_dir.is_dir() or settings.modules_dir.is_dir()):
        warn(f"{settings.prefix} holds no installs")
    recipes, inherited = RecipesOfInstalls(settings, survey), InheritedSettings(settings, (), survey)
    found: dict[str, Makeup] = {}
    for member in map(survey.member, survey.modules):
        manifest, name = member.manifest, visible_name(member.module)
        if member.state in ("no install", "no module"):
            continue
        if manifest and manifest.key != MADE_BY_EB:
            found[name] = _recorded_in(manifest)
            continue
        found[name], recipe = "unknown", None
        try:
            recipe = recipes.own_recipe(member.module)
        except InputError as error:
            warn(f"only the name of {member.module} is compared: {error}")
        if recipe:
            then = replace(inherited.for_now(member.module), use_existing_modules=True)
            resolver = Resolver(recipes, lambda module: survey.twin_of(module) is not None, then)
            edges = edges_of(recipe, resolver, DependencyFilter(then.filter_deps))
            found[name] = _made_of(recipe, edges, then, lambda source: None)
    recipes.save()
    return StackMakeup(found, partial(_upstream, survey.layers))
