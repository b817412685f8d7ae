"""Build what a lock file holds, and nothing else."""

import posixpath
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from msgspec.structs import replace

from stoker.api.building import build, rehearse
from stoker.api.goal import Goal
from stoker.api.hooks import hooked_run
from stoker.api.planning import joined
from stoker.api.selecting import Selection, select
from stoker.api.upkeep.lock_file import REMAKE, LockedRun, StackLock, read_lock, steps_up
from stoker.api.upkeep.locking import LOCKED_OPTIONS, SITE_FILES, StackGraph, meaning_of, site_files, written
from stoker.api.upkeep.options import DEFAULTS, option_name
from stoker.api.upkeep.unpacking import unpacked
from stoker.config.table import OPTIONS
from stoker.errors import InputError, StokerError
from stoker.naming import hidden_name
from stoker.plan.keys import unpinned_sources
from stoker.plan.model import Plan
from stoker.report.console import warn
from stoker.schedule.events import Outcome
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher
from stoker.store.permissions import site_umask
from stoker.store.prefix import Store
from stoker.system.secrets import public_url

# Where a lock is silent on these, the configuration counts. Any other option that it lacks has its default.
_OF_THE_SITE = ("optarch", "cuda_compute_capabilities", "amdgcn_capabilities", "sysroot", "allow_network")
_KILLED = 128  # an exit status above it tells of a signal


class RunOfALock(NamedTuple):
    names: list[str]
    settings: Settings
    graph: StackGraph
    own: list[str]  # the dependencies that no earlier run has


class OpenedLock:
    """Its recipes and patches lie in a folder, which is then the only folder of recipes."""

    def __init__(self, file: Path, settings: Settings) -> None:
        self.file = file
        self.lock: StackLock = read_lock(file)
        self._settings = settings
        self._paths: dict[str, str] = {}
        files: dict[str, bytes] = {}
        for module, package in self.lock.packages.items():
            contents = package.contents()
            folder = module.replace("/", "@") + "/in" * max(steps_up(name) or 0 for name in contents)
            files |= {posixpath.normpath(f"{folder}/{name}"): content for name, content in contents.items()}
            self._paths[module] = f"{folder}/{package.recipe}"
        self._folder = unpacked(files, settings)

    def runs(self, typed: Collection[str] = (), *, to_build: bool = True) -> Iterator[RunOfALock]:
        """`typed` names the fields that the command line has set. It may add to the lock, but not gainsay it."""
        if self._settings.tries or self._settings.pulls:
            raise InputError("--lock does not go with the options that change or fetch recipes")
        seen: set[str] = set()
        for run in self.lock.runs:
            settings = self._settings_of(run, typed, to_build)
            names = [str(self._folder / self._paths[module]) for module in run.requested]
            graph = StackGraph(names, settings)
            if to_build:
                self._check(run, graph, may_be_less=bool({"filter_deps", "use_host"}.intersection(typed)))
            yield RunOfALock(
                names, settings, graph, [each for each in graph.nodes if each not in {*seen, *run.requested}]
            )
            seen.update(graph.nodes)

    def build(self, typed: Collection[str], stream: TextIO, *, dry_run: bool) -> tuple[Plan, dict[str, Outcome], int]:
        """The runs as one plan, what became of its steps, and the exit status."""
        plans, outcomes, status = [], dict[str, Outcome](), 0
        with hooked_run(stream):
            for run in list(self.runs(typed)):
                if dry_run:
                    plans.append(rehearse(self._selection(run), run.settings, stream))
                    continue
                built = build(self._selection(run), run.settings, stream, _AsLocked(self, run.settings))
                plans.append(built.plan)
                outcomes |= built.record.outcomes if built.record else {}
                status = max(status, built.status)
                if status > _KILLED or (status and not run.settings.keep_going):
                    break
        return joined(plans), outcomes, status

    def _selection(self, run: RunOfALock) -> Selection:
        """A dependency that is installed is brought up to the lock too."""
        named, store = select(run.names, run.settings), Store(run.settings)
        installed = [each for each in run.own if store.installed(each) or store.installed(hidden_name(each))]
        recipes = [*named.recipes, *(run.graph.nodes[module].recipe for module in installed)]
        return Selection(recipes, named.index, dict.fromkeys(installed, ()))

    def _settings_of(self, run: LockedRun, typed: Collection[str], to_build: bool) -> Settings:
        fields = {option_name(field): field for field in LOCKED_OPTIONS}
        left_to_the_site = {*typed, *_OF_THE_SITE} if to_build else set()
        values: dict[str, Any] = {field: DEFAULTS[field] for field in LOCKED_OPTIONS if field not in left_to_the_site}
        for name, raw in run.options.items():
            if name not in fields:
                raise InputError(f"this stoker can't take the option {name!r:.80} from a lock file", file=self.file)
            try:
                values[field := fields[name]] = (
                    Path(str(raw)) if name == "sysroot" and not to_build else OPTIONS[name].read(raw)
                )
            except ValueError as error:
                raise InputError(f"--{name} is {raw!r:.200} in this lock file: {error}", file=self.file) from None
            if field in typed and written(field, getattr(self._settings, field)) != raw:
                said = ",".join(raw) if isinstance(raw, list) else raw
                raise InputError(
                    f"this lock file has another --{name}: {said}", file=self.file, hint="leave the option out"
                )
        settings = replace(self._settings, recipes=(self._folder,), use_existing_modules=False, **values)
        here = site_files(settings)
        for name in map(option_name, SITE_FILES):
            if to_build and (wanted := run.site_files.get(name, {})) != here.get(name, {}):
                cause = (
                    f"the stack was locked with --{name} {', '.join(wanted)}"
                    if wanted
                    else f"the stack was locked without --{name}"
                )
                hint = "give the same files, with the same contents" if wanted else "leave that out, or lock it again"
                raise InputError(f"{cause}, and this run differs", file=self.file, hint=hint)
        return settings

    def _check(self, run: LockedRun, graph: StackGraph, may_be_less: bool) -> None:
        """Another architecture, environment or stoker may read the same text in another way."""
        for module, needs in graph.needs().items():
            locked, recipe = run.needs.get(module), graph.nodes[module].recipe
            if locked is None or not (set(needs) <= set(locked) if may_be_less else needs == locked):
                differing = ", ".join(sorted(set(needs) ^ set(locked or ()))) or "their order"
                cause = f"here {module} has other dependencies than when it was locked: {differing}"
                raise InputError(cause, file=self.file, hint="lock the stack on a machine like this one")
            if meaning_of(recipe) != self.lock.packages[module].meaning:
                read = ", ".join(recipe.variables) or "files"
                cause = f"the recipe of {module} reads {read}, and here it finds something else than when it was locked"
                raise InputError(cause, file=self.file, hint=REMAKE if not recipe.varies else "make that as it was")


class _AsLocked(Goal):
    """A source that has no checksum in its recipe must be the one that was locked."""

    def __init__(self, lock: OpenedLock, settings: Settings) -> None:
        super().__init__()
        self._lock = lock
        self._settings = settings

    def needs(self, plan: Plan) -> Plan:
        steps = [spec for spec in plan.steps if spec.to_build and not spec.host and spec.mode in ("build", "skip")]
        with site_umask(self._settings), Fetcher(self._settings, warn) as fetcher:
            for recipe in (spec.recipe for spec in steps):
                pins = self._lock.lock.packages[recipe.module].sources
                fetcher.expect(source for part in recipe.parts for source in part.sources)
                for source in (each for each in unpinned_sources(recipe) if not (each.git and each.git.commit)):
                    fetched, locked = fetcher.fetch(source), pins.get(public_url(source.filename))
                    if fetched.identity != locked:
                        cause = f"this is not the source that was locked for {recipe.module}"
                        hint = f"it is {fetched.identity}, and {self._lock.file} has {locked}"
                        raise StokerError(cause, file=fetched.path, hint=hint)
        return plan
