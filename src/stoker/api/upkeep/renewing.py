"""Rebuild what is stale, or what stands on the named recipes. Each install keeps the options that it was made with."""

import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from os import environ
from pathlib import Path
from typing import TextIO

from msgspec import Struct
from msgspec.structs import replace

from stoker.api.building import Built, build, recover, rehearse
from stoker.api.goal import Goal
from stoker.api.hooks import hooked_run
from stoker.api.planning import joined
from stoker.api.prefix import open_prefix
from stoker.api.selecting import Selection, select
from stoker.api.upkeep.easybuild_report import easybuild_runs
from stoker.api.upkeep.options import option_name
from stoker.api.upkeep.outdated import Assessor
from stoker.api.upkeep.recipes import RecipesOfInstalls
from stoker.errors import InputError, StokerError
from stoker.naming import visible_name
from stoker.plan.ingredients import Kind, from_stored
from stoker.plan.model import Plan
from stoker.recipe.model import Recipe
from stoker.report.console import complain
from stoker.schedule.events import Outcome
from stoker.settings import Settings
from stoker.store.prefix import Store
from stoker.store.query.breakage import Breakage
from stoker.store.query.survey import Survey

_KILLED = 128  # an exit status above it tells of a signal
_STANDS_ON = ("loads", "alias of", "built with")
_SITE_CODE = {
    (Kind.HOOKS, ""): "hooks",
    (Kind.SITE_EASYBLOCKS, ""): "include_easyblocks",
    (Kind.OPTION, "include-toolchains"): "include_toolchains",
}


class RenewalResult(Struct):
    plan: Plan
    outcomes: dict[str, Outcome]
    status: int
    left: dict[str, str]  # what should have been rebuilt and was not, with the reason
    broken: dict[str, list[str]]  # what does not work now


def renew(
    names: Sequence[str],
    settings: Settings,
    chosen: Collection[str],
    stream: TextIO,
    *,
    stale: bool = False,
    dry_run: bool = False,
) -> RenewalResult:
    """Build the named recipes and what stands on them. With `stale`, all that is stale counts as named in that."""
    if settings.skip or settings.module_only or settings.sanity_check_only:
        raise InputError("--dependents and --stale do not go with --skip, --module-only or --sanity-check-only")
    with hooked_run(stream):
        if not dry_run:
            recover(settings)
        renewal = _Renewal(select(names, settings).recipes, settings, chosen, stale)
        return renewal.run(stream, dry_run)


class _Renewal:
    """Its tables go by visible names. Installs with equal options are built as one graph."""

    def __init__(self, named: Sequence[Recipe], settings: Settings, chosen: Collection[str], stale: bool) -> None:
        self._settings = settings
        self._survey = survey = Survey(Store(settings) if named else open_prefix(settings))
        self._recipes = {recipe.module: recipe for recipe in named}
        self._named = set(self._recipes)
        self._index = RecipesOfInstalls(settings, survey, to_build=True)
        self._settings_of = dict.fromkeys(self._named, settings)
        self._causes: dict[str, tuple[str, ...]] = {}
        self._left: dict[str, str] = {}  # those that this run could not build, with the reason
        assessor = Assessor(settings, chosen, survey)
        roots = list(filter(None, map(survey.twin_of, self._named)))
        roots += [module for module in survey.modules if stale and assessor.standing(module).stale]
        self._concerned = self._with_dependents([*roots, *self._named])
        for module in self._concerned:
            if visible_name(module) not in self._named:
                self._take_on(module, assessor, chosen)
        assessor.save()

    def run(self, stream: TextIO, dry_run: bool) -> RenewalResult:
        batches = list(self._batches())
        if len(batches) > 1 and self._settings.detach and not dry_run:
            cause = f"these installs were made with different options, so they take {len(batches)} runs in turn"
            raise InputError(cause, hint="leave out --detach, or choose the options that differ")
        done = RenewalResult(Plan(()), {}, 0, {}, {})
        rebuilt, failed = set[str](), set[str]()
        for number, (modules, settings) in enumerate(batches):
            has_ended = done.status > _KILLED or (done.status and not self._settings.keep_going)
            for module in modules:
                if has_ended or failed.intersection(self._below(module)):
                    failed.add(module)
            if not (selection := self._selection([each for each in modules if each not in failed], rebuilt)).recipes:
                continue
            goal = Goal()
            goal.replaced_later = tuple(
                self._installed_as(each) for later, _ in batches[number + 1 :] for each in later
            )
            try:
                built = (
                    Built(rehearse(selection, settings, stream), None, 0)
                    if dry_run
                    else build(selection, settings, stream, goal)
                )
            except StokerError as error:
                if not rebuilt:
                    raise
                complain(error)  # what the earlier runs left must still be told
                built = Built(Plan(()), None, error.exit_status)
                failed.update(modules)
            self._note(built, done, rebuilt, failed)
        self._conclude(done, rebuilt, failed, looks=not (dry_run or self._settings.detach))
        return done

    def _with_dependents(self, roots: list[str]) -> dict[str, None]:
        survey, found = self._survey, list(seen := dict.fromkeys(roots))
        for module in found:
            for link in survey.users(module):
                if link.reason in _STANDS_ON and link.user in survey and link.user not in seen:
                    seen[link.user] = None
                    found.append(link.user)
        return dict.fromkeys(module for module in found if module in survey)

    def _take_on(self, module: str, assessor: Assessor, chosen: Collection[str]) -> None:
        survey, name = self._survey, visible_name(module)
        if name in self._recipes or survey.member(module).made_by == "other":  # a site's module has no build
            return
        settings, standing = assessor.inherited.for_now(module), assessor.standing(module)
        self._causes[name] = standing.changes or tuple(f"{each} was built again" for each in standing.rebuilt)
        if (file := survey.store.module_file(module)) and "module_syntax" not in chosen:
            settings = replace(settings, module_syntax="Lua" if file.suffix == ".lua" else "Tcl")
        settings = _with_the_rights_of(survey.store.install_dir(module), settings, chosen)
        try:
            recipe = self._index.find(module)
        except InputError as error:
            self._left[module] = f"its recipe can't be read: {error}".partition("\n")[0]
            return
        if recipe is None or recipe.module != name:
            self._left[module] = "it has no recipe"
        elif lacking := next(_site_inputs_lacking(survey, module, settings), None):
            self._left[module] = f"it was made with {lacking}, which this run lacks"
        else:
            self._recipes[name], self._settings_of[name] = recipe, settings

    def _installed_as(self, name: str) -> str:
        return self._survey.twin_of(name) or name

    def _below(self, name: str) -> list[str]:
        """What it needs among those to build, also through modules that stay."""
        survey, module = self._survey, self._survey.twin_of(name)
        pending, seen = [module] if module else [], set[str]()
        while pending:
            for used in {link.used for link in survey.uses(pending.pop()) if link.reason in _STANDS_ON} - seen:
                seen.add(used)
                if visible_name(used) not in self._recipes and used in self._concerned:
                    pending.append(used)
        return sorted(each for each in set(map(visible_name, seen)) - {name} if each in self._recipes)

    def _batches(self) -> Iterator[tuple[list[str], Settings]]:
        order = TopologicalSorter({name: self._below(name) for name in self._recipes})
        try:
            order.prepare()
        except CycleError as error:
            raise InputError(f"these modules need each other: {' → '.join(error.args[1])}") from None
        ready = sorted(order.get_ready(), key=lambda name: name not in self._named)
        while ready:
            settings, batch = self._settings_of[ready[0]], list[str]()
            while alike := [name for name in ready if self._settings_of[name] == settings]:
                batch += alike
                order.done(*alike)
                ready = [*(name for name in ready if self._settings_of[name] != settings), *order.get_ready()]
            yield batch, settings

    def _selection(self, modules: list[str], rebuilt: set[str]) -> Selection:
        renewed = {
            name: self._causes[name] or tuple(f"{each} was rebuilt" for each in self._below(name) if each in rebuilt)
            for name in modules
            if name not in self._named
        }
        return Selection([self._recipes[name] for name in modules], self._index, renewed)

    def _note(self, built: Built, done: RenewalResult, rebuilt: set[str], failed: set[str]) -> None:
        outcomes: Mapping[str, Outcome] = built.record.outcomes if built.record else {}
        for spec in built.plan.steps:
            if spec.to_build:
                is_done = outcomes[spec.module].ok if spec.module in outcomes else not built.status
                (rebuilt if is_done else failed).add(visible_name(spec.module))
        done.plan = joined([done.plan, built.plan])
        done.outcomes |= outcomes
        done.status = max(done.status, built.status)

    def _conclude(self, done: RenewalResult, rebuilt: set[str], failed: set[str], *, looks: bool) -> None:
        for module, why in self._left.items():
            if self._causes[name := visible_name(module)] or rebuilt.intersection(self._below(name)):
                done.left[module] = why
        for name in sorted(failed):
            outcome = done.outcomes.get(module := self._installed_as(name))
            done.left[module] = "its build failed" if outcome and outcome.state == "failed" else "it was not started"
        done.status = done.status or int(bool(done.left))
        if looks and (rebuilt or failed):
            survey = Survey(Store(self._settings))
            breakage = Breakage(survey)
            found = ((module, breakage.problems(module)) for module in self._concerned if module in survey)
            done.broken = {module: problems for module, problems in found if problems}
            done.status = done.status or int(bool(done.broken))


def _with_the_rights_of(install_dir: Path, settings: Settings, chosen: Collection[str]) -> Settings:
    """No record holds these options, but the folder shows them."""
    mode = install_dir.stat().st_mode if install_dir.is_dir() else stat.S_IWUSR
    if not mode & stat.S_IWUSR and "read_only_installdir" not in chosen:
        return replace(settings, read_only_installdir=True)
    if mode & stat.S_IWGRP and not {"group_writable_installdir", "umask"}.intersection(chosen):
        return replace(settings, group_writable_installdir=True)
    return settings


def _site_inputs_lacking(survey: Survey, module: str, settings: Settings) -> Iterator[str]:
    """No record holds these, so a rebuild without them would quietly make something else."""
    manifest = survey.member(module).manifest
    if manifest is None or manifest.adopted:
        for run in easybuild_runs(survey.store.install_dir(module))[:1]:
            for option in ("hooks", "include-easyblocks", "include-toolchains", "modules-header", "modules-footer"):
                if run.options.get(option) and not getattr(settings, option.replace("-", "_")):
                    yield f"--{option}"
    if manifest is None:
        return
    if manifest.has_site_text and not (settings.modules_header or settings.modules_footer):
        yield "--modules-header or --modules-footer"
    for each in from_stored(manifest.ingredients):
        if (field := _SITE_CODE.get(each.subject)) and not getattr(settings, field):
            yield f"--{option_name(field)}"
        elif each.kind in (Kind.VARIABLE, Kind.SECRET) and each.value != "#unset":
            is_kept = settings.hooks or any(fnmatchcase(each.name, pattern) for pattern in settings.keep_env)
            if not (is_kept and each.name in environ):
                yield f"the kept variable {each.name}"
