"""Give `eb`'s installs manifests, from the recipes and reports that they hold."""

import os
import pwd
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.api.prefix import open_prefix
from stoker.api.upkeep.appraisal import Appraiser
from stoker.api.upkeep.easybuild_report import EasyBuildRun, easybuild_runs
from stoker.api.upkeep.options import OF_A_BUILD, options_of_run
from stoker.api.upkeep.recipes import RecipesOfInstalls
from stoker.errors import StokerError, in_words
from stoker.naming import PackageId, hidden_name, visible_name
from stoker.plan.circumstances import is_for_this_cpu
from stoker.plan.ingredients import NEEDS, UNKNOWN, Ingredient, Kind, key_of
from stoker.plan.keys import MADE_BY_EB
from stoker.plan.model import Spec
from stoker.plan.resolver import Resolver
from stoker.settings import Settings
from stoker.store.commit.adoption import adopt_install, files_of
from stoker.store.commit.local_changes import doubtful_for_adoption
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.module_form import form_of
from stoker.store.inventory import Item
from stoker.store.layout import RECORDS
from stoker.store.manifest import SHORTCUTS, Machine, Manifest, this_machine
from stoker.store.permissions import restricting_group
from stoker.store.prefix import built_at
from stoker.store.query.breakage import installed_at
from stoker.store.query.survey import Survey
from stoker.store.recording import manifest_of
from stoker.store.upstream import Layers
from stoker.system.files import read_if_there


class Adopted(Struct, frozen=True):
    module: str
    state: Literal["adopted", "skipped", "failed"]
    note: str = ""
    doubtful: tuple[str, ...] = ()  # files that may be a person's


def adopt(
    settings: Settings,
    words: Sequence[str],
    on_wait: Callable[[str, str], None],
    *,
    as_built: bool = False,
    dry_run: bool = False,
) -> Iterator[Adopted]:
    """What the named modules need is adopted first, as their keys go into those above."""
    store = open_prefix(settings)
    if not dry_run:
        recover_abandoned(store)
    survey = Survey(store)
    named = survey.select(words)
    adopter = _Adopter(settings, survey, as_built)
    try:
        for module in adopter.in_order(named or survey.modules):
            if reason := adopter.reason_to_skip(module):
                yield from [Adopted(module, "skipped", reason)] if module in named else []
                continue
            try:
                with nullcontext() if dry_run else locked(store, module, partial(on_wait, module)):
                    outcome = adopter.adopt(module, dry_run)
            except (StokerError, OSError) as error:
                outcome = Adopted(module, "failed", in_words(error).partition("\n")[0])
            yield outcome
    finally:
        adopter.appraiser.save()


class _Adopter:
    def __init__(self, settings: Settings, survey: Survey, as_built: bool) -> None:
        self._settings = replace(settings, use_host=(), keep_env=())
        self._survey = survey
        self._store = survey.store
        self._as_built = as_built
        self._layers = Layers(settings)
        self._recipes = RecipesOfInstalls(settings, survey)
        self.appraiser = Appraiser(self._recipes, self._settings, self._layers.installed)

    def in_order(self, modules: Sequence[str]) -> Iterator[str]:
        seen: set[str] = set()
        pending = [(module, False) for module in reversed(modules)]
        while pending:
            module, is_ready = pending.pop()
            if is_ready:
                yield module
            elif visible_name(module) not in seen:
                seen.add(visible_name(module))
                pending += [(module, True), *((below, False) for below in self._below(module))]

    def reason_to_skip(self, module: str) -> str | None:
        member = self._survey.member(module)
        if member.state != "installed":
            return "it is not whole; see `stoker list`"
        if member.manifest and not (self._as_built and member.manifest.adopted):
            return "it has a manifest already"
        if member.made_by != "eb":
            return "eb did not make it"
        return None

    def adopt(self, module: str, dry_run: bool) -> Adopted:
        store, root = self._store, self._store.install_dir(module)
        if store.manifest(module) != self._survey.member(module).manifest:
            return Adopted(module, "skipped", "another run has changed it meanwhile")
        data = store.module(module)
        is_an_install = data.root.endswith(f"/{root.parent.name}/{root.name}") or os.path.isdir(
            f"{data.root}/{RECORDS}"
        )
        if is_an_install and os.path.realpath(data.root) != os.path.realpath(root):
            raise StokerError(f"its module leads to {data.root}, and not to {root}")
        runs = easybuild_runs(root)
        spec, settings = self._spec(module, runs)
        doubtful = [] if self._as_built else doubtful_for_adoption(root, store.module_file(module))
        ingredients = self._as_far_as_known(spec, settings, runs)
        spec = replace(spec, ingredients=ingredients, key=key_of(ingredients))
        if not dry_run:
            items = files_of(store, module)
            adopt_install(store, self._manifest(spec, settings, runs, items), items, doubtful)
        unknown = [each.kind + each.name for each in ingredients if each.value == UNKNOWN]
        note = f"not known, so no cache takes it: {', '.join(unknown)}" if unknown else ""
        return Adopted(module, "adopted", note, tuple(doubtful))

    def _below(self, module: str) -> list[str]:
        survey = self._survey
        names = [link.used for link in survey.uses(module)]
        if not self.reason_to_skip(module):
            with suppress(StokerError, OSError):  # its turn will tell
                spec, _ = self._spec(module, easybuild_runs(self._store.install_dir(module)))
                names += [need.module for need in spec.needs]
        return [name for name in names if name in survey]

    def _spec(self, module: str, runs: list[EasyBuildRun]) -> tuple[Spec, Settings]:
        """With the dependencies that its module really loads, whichever the recipes of today would give."""
        recipe = self._recipes.own_recipe(module)
        if recipe is None:
            raise StokerError(f"it holds no recipe in {self._store.install_dir(module) / RECORDS}")
        settings = self._settings
        if runs:
            settings = replace(settings, **options_of_run(runs[0], (*OF_A_BUILD, *SHORTCUTS)))
            settings = settings if runs[0].options.get("hooks") else replace(settings, hooks=None)
        loaded = {visible_name(name) for name in self._survey.closure([module])}
        loaded |= {visible_name(link.used) for link in self._survey.uses(module)}
        names = {PackageId.of(name).name for name in loaded}

        def was_used(name: str) -> bool:
            if PackageId.of(name).name in names and name not in loaded:
                return False
            return name in loaded or bool(self._layers.installed(name) or self._layers.installed(hidden_name(name)))

        if not (runs or self._survey.member(module).alias_of):
            run_time = (each.name for each in recipe.dependencies if not (each.build_only or each.external_module))
            unloaded = [name for name in run_time if name not in names]
            settings = replace(settings, filter_deps=(*settings.filter_deps, *unloaded))
        resolver = Resolver(self.appraiser.finder, was_used, replace(settings, use_existing_modules=True))
        spec = self.appraiser.spec_of(module, recipe, settings, resolver)
        if spec.recipe.module != visible_name(module):
            raise StokerError(f"the recipe that it holds describes {spec.recipe.module}", file=recipe.path)
        needs = tuple(replace(need, external=need.module not in self._survey) for need in spec.needs)
        return replace(spec, module=module, needs=needs, requested=False), settings

    def _as_far_as_known(self, spec: Spec, settings: Settings, runs: list[EasyBuildRun]) -> tuple[Ingredient, ...]:
        """The key is the one that a build would get only where that build would be the same."""
        root = self._store.install_dir(spec.module)
        values = {each.subject: each.value for each in spec.ingredients}
        when = built_at(root)
        for (kind, name), value in values.items():
            if kind is Kind.CONTENTS and not self._as_built:  # today's file need not be the one of then
                values[kind, name] = UNKNOWN
            below = self._survey.twin_of(name) if kind in NEEDS and value != UNKNOWN else None
            if below and built_at(self._store.install_dir(below)) > when:  # it was built on an earlier one
                values[kind, name] = MADE_BY_EB
        if not self._as_built:
            if _is_from_elsewhere(runs[0]) if runs else is_for_this_cpu(spec.recipe, settings):
                values[Kind.CPU, ""] = UNKNOWN
            if len(runs) > 1 or (runs and runs[0].options.get("module-only")):  # its recipe may have changed since
                values[Kind.BUILDER, ""] = UNKNOWN
        if runs and runs[0].options.get("hooks") and not _has_these_hooks(root, settings.hooks):
            values[Kind.HOOKS, ""] = UNKNOWN
        if runs and runs[0].options.get("include-easyblocks") and not self._as_built:
            values[Kind.SITE_EASYBLOCKS, ""] = UNKNOWN
        return tuple(Ingredient(*subject, value) for subject, value in values.items())

    def _manifest(self, spec: Spec, settings: Settings, runs: list[EasyBuildRun], items: dict[str, Item]) -> Manifest:
        store, root = self._store, self._store.install_dir(spec.module)
        module_class = spec.recipe.package.parameters.get("moduleclass") or "base"
        data = replace(store.module(spec.module), module_class=module_class)
        if os.path.realpath(data.root) != os.path.realpath(root):  # as where it wraps a compiler in /usr
            data = replace(data, root=str(root))
        return replace(
            manifest_of(spec, data, items, settings),
            adopted=True,
            reason="unknown",
            builder="eb",
            prebuilt=True,  # `eb` has checked its links by its own rules
            machine=_machine_of(runs[0]) if runs and not self._as_built else this_machine(),
            group=restricting_group(root),
            user=_owner_of(root / RECORDS),
            finished=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(built_at(root))),
            built=built_at(root),
            serves_since=installed_at(root),
            module_form=form_of(settings, store.scheme),
        )


def _is_from_elsewhere(run: EasyBuildRun) -> bool:
    if (name := run.facts.get("cpu arch name", "UNKNOWN")) != "UNKNOWN":
        return name != this_machine().cpu
    return run.facts.get("cpu arch") != os.uname().machine or run.facts.get("cpu model", "").strip() != _cpu_model()


@cache
def _cpu_model() -> str:
    found = re.search(rb"(?m)^model name\s*:(.*)", read_if_there("/proc/cpuinfo") or b"")
    return found[1].decode(errors="replace").strip() if found else "none"


def _machine_of(run: EasyBuildRun) -> Machine:
    here, facts = this_machine(), run.facts
    libc = f"glibc {facts['glibc version']}" if "glibc version" in facts else here.libc
    return Machine(
        hostname=facts.get("hostname", ""),
        system=here.system if libc == here.libc else f"{facts.get('os name', '')} {facts.get('os version', '')}",
        architecture=facts.get("cpu arch", here.architecture),
        cpu=facts.get("cpu model", "") if _is_from_elsewhere(run) else here.cpu,
        libc=libc,
    )


def _has_these_hooks(root: Path, hooks: Path | None) -> bool:
    copies = (root / RECORDS).glob("reprod*/hooks/*")
    return hooks is not None and read_if_there(hooks) in map(read_if_there, copies)


def _owner_of(path: Path) -> str:
    with suppress(KeyError):
        return pwd.getpwuid(path.stat().st_uid).pw_name
    return str(path.stat().st_uid)
