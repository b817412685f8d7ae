"""Write down all that a stack resolves to, so that it can be built again without its recipes."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from stoker.api.planning import finder_for, load_named
from stoker.api.upkeep.lock_file import LockedPackage, LockedRun, StackLock, locked_package, steps_up
from stoker.api.upkeep.options import DEFAULTS, OF_A_BUILD, option_name
from stoker.errors import InputError, StokerError
from stoker.lifecycle.dialect import index_for
from stoker.lifecycle.registry import scripts_for_tests
from stoker.plan.catalog import RecipeFinder
from stoker.plan.graph import Node, walk
from stoker.plan.host import with_implied
from stoker.plan.ingredients import digest_of, to_stored
from stoker.plan.keys import patches_of, recipe_ingredients, unpinned_sources
from stoker.plan.missing import missing_error
from stoker.plan.model import Edge
from stoker.plan.resolve import resolve
from stoker.plan.resolver import Resolver
from stoker.recipe.model import Recipe, Source
from stoker.recipe.reading.checksums import CHECKSUMS_FILE, read_checksums_file
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher
from stoker.sources.fetched import Fetched
from stoker.sources.layout import beside_recipe
from stoker.store.manifest import SHORTCUTS
from stoker.store.permissions import site_umask
from stoker.system.secrets import public_url

LOCKED_OPTIONS = (*OF_A_BUILD, *SHORTCUTS, "hidden", "set_default_module", "allow_network")
SITE_FILES = ("hooks", "include_easyblocks", "include_toolchains", "external_modules_metadata")
LARGEST_SOURCE_HELD = 8 << 20  # of one that lies beside its recipe, and has no URL

Run = tuple[list[str], Settings]
"""The names of recipes, and the settings to build them with."""


class StackGraph:
    """All that some recipes need. It asks no prefix, and ends at what the host is to stand in for."""

    def __init__(self, names: Sequence[str], settings: Settings) -> None:
        index, self.settings = index_for(settings), replace(settings, use_existing_modules=False)
        try:
            self.finder: RecipeFinder = finder_for(load_named(names, index, settings), index, settings)
            self.resolver = Resolver(self.finder, settings=self.settings)
            resolution = resolve(self.finder, settings.filter_deps, self.resolver)
        finally:
            index.save()
        self._from_the_host = with_implied(settings.use_host)
        self.nodes: dict[str, Node] = walk(
            resolution, lambda recipe: () if self.is_the_hosts(recipe) else resolution.edges_from(recipe.module)
        )

    def is_the_hosts(self, recipe: Recipe) -> bool:
        return recipe.name in self._from_the_host and recipe.package.easyblock != "ModuleRC"

    def missing(self) -> list[tuple[Recipe, Edge]]:
        edges = ((node.recipe, edge) for node in reversed(self.nodes.values()) for edge in node.edges)
        return [
            (user, edge) for user, edge in edges if not (edge.module in self.nodes or edge.dependency.external_module)
        ]

    def needs(self) -> dict[str, list[str]]:
        return {module: [_in_words(edge) for edge in self.nodes[module].edges] for module in sorted(self.nodes)}

    def toolchains(self) -> Iterator[Recipe]:
        """Those below a toolchain tell where its modules belong, even where nothing is built with them."""
        for toolchain in {node.recipe.toolchain for node in self.nodes.values()}:
            levels = self.resolver.hierarchy(toolchain)
            yield from filter(None, (self.finder.find(f"{each.name}/{each.version}") for each in levels))


def _in_words(edge: Edge) -> str:
    role = "toolchain" if edge.is_toolchain else "sources" if edge.for_sources else "build" if edge.build_only else ""
    return edge.module + (f" ({role})" if role else "")


def lock_stack(runs: Sequence[Run], *, fetches: bool = True) -> StackLock:
    """Patches, and sources without checksums, are fetched if they are not here, unless `fetches` is off."""
    lock, bare = StackLock([], {}), dict[str, Recipe]()
    for names, settings in runs:
        graph = StackGraph(names, settings)
        if missing := graph.missing():
            raise missing_error(missing, graph.finder)
        with site_umask(settings), Fetcher(settings if fetches else replace(settings, offline=True), warn) as fetcher:
            for module, node in graph.nodes.items():
                if graph.is_the_hosts(node.recipe):
                    bare[module] = node.recipe
                elif lock.packages.setdefault(module, package := _package(node.recipe, fetcher)) != package:
                    raise InputError(f"two entries build {module} from different recipes", file=node.recipe.path)
        bare |= {recipe.module: recipe for recipe in graph.toolchains()}
        lock.runs.append(LockedRun(sorted(graph.finder.named), _options(settings), site_files(settings), graph.needs()))
    packages = {module: _package(recipe, None) for module, recipe in bare.items()} | lock.packages
    return StackLock(lock.runs, dict(sorted(packages.items())))


def _options(settings: Settings) -> dict[str, bool | str | list[str]]:
    found: dict[str, bool | str | list[str]] = {}
    for field in sorted(LOCKED_OPTIONS):
        if (value := getattr(settings, field)) != DEFAULTS[field]:
            found[option_name(field)] = written(field, value)
    return found


def written(field: str, value: object) -> bool | str | list[str]:
    """Where the order of a list means nothing, it is sorted."""
    if isinstance(value, tuple):
        is_a_set = field in ("filter_deps", "hide_deps", "use_host", "cuda_compute_capabilities", "allow_network")
        return sorted(set(value)) if is_a_set else list(map(str, value))
    return value if isinstance(value, bool) else str(value)


def site_files(settings: Settings) -> dict[str, dict[str, str]]:
    """They are the site's code, and may import more of it. So the lock only names them."""
    found = {}
    for field in SITE_FILES:
        value = getattr(settings, field)
        entries = value if isinstance(value, tuple) else filter(None, [value])
        paths = (
            path for each in entries for path in ([each] if isinstance(each, Path) else glob.glob(each, recursive=True))
        )
        if files := sorted((Path(path).name, Path(path)) for path in paths if os.path.isfile(path)):
            found[option_name(field)] = {name: sha256(file.read_bytes()).hexdigest() for name, file in files}
    return found


def meaning_of(recipe: Recipe) -> str:
    """For a recipe whose text does not settle that."""
    return digest_of(to_stored(recipe_ingredients(recipe, lambda source: None))) if recipe.varies else ""


def _package(recipe: Recipe, fetcher: Fetcher | None) -> LockedPackage:
    """Without a fetcher, only the recipe."""
    name, folder = os.path.basename(recipe.path), os.path.dirname(recipe.path)
    name = name if name.endswith(".eb") and name[0] != "." else f"{recipe.module.replace('/', '-')}.eb"
    contents = {name: os.fsencode(public_url(os.fsdecode(Path(recipe.path).read_bytes())))}
    sources = [source for part in recipe.parts for source in (*part.sources, *part.crates)]
    patches = [patch.file for patch in patches_of(recipe)]
    names = {os.path.basename(file.filename) for file in (*sources, *patches)}
    if listed := {file: value for file, value in sorted(read_checksums_file(folder).items()) if file in names}:
        contents[CHECKSUMS_FILE] = json.dumps(listed, indent=1).encode() + b"\n"
    if fetcher is None:
        return locked_package(name, contents, {}, meaning_of(recipe))
    fetcher.expect([*sources, *patches])
    for file in (*patches, *filter(_lies_only_beside, sources), *scripts_for_tests(recipe)):
        content = _fetched(recipe, file, fetcher).path.read_bytes()
        if steps_up(file.filename) is None or contents.setdefault(file.filename, content) != content:
            cause = f"a lock file can't hold {file.filename}, as its path is absolute or is that of another file too"
            raise InputError(cause, file=recipe.path)
    unpinned = set(unpinned_sources(recipe))
    pins = {public_url(each.filename): _pin(recipe, each, each in unpinned, fetcher) for each in sources}
    return locked_package(name, contents, pins, meaning_of(recipe))


def _pin(recipe: Recipe, source: Source, is_unpinned: bool, fetcher: Fetcher) -> str:
    if not is_unpinned:
        groups = (" or ".join(f"{each.algorithm}:{each.value}" for each in group) for group in source.checksums)
        return ", ".join(filter(None, groups))
    return (
        f"commit:{source.git.commit}"
        if source.git and source.git.commit
        else _fetched(recipe, source, fetcher).identity
    )


def _fetched(recipe: Recipe, file: Source, fetcher: Fetcher) -> Fetched:
    try:
        return fetcher.fetch(file)
    except StokerError as error:
        cause = f"{recipe.module} can't be locked without {file.filename}: {error.cause}"
        raise StokerError(cause, file=error.file, hint=error.hint) from None


def _lies_only_beside(source: Source) -> bool:
    if source.urls or source.git:
        return False
    return any(file.is_file() and file.stat().st_size <= LARGEST_SOURCE_HELD for file in beside_recipe(source))
