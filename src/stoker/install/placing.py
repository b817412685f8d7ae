"""What a naming scheme has against a build: two packages for one module file, or the installs of another scheme."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from stoker.errors import InputError, StokerError
from stoker.naming import HIERARCHY, MIGRATION, PackageId, Placement
from stoker.plan.model import Plan, Spec
from stoker.settings import Settings
from stoker.store.commit.module_form import scheme_in_form, style_of
from stoker.store.layout import RECORDS
from stoker.store.manifest import read_manifest
from stoker.store.module_tree import ModuleTree
from stoker.store.permissions import Permissions
from stoker.store.prefix import Store
from stoker.store.schemes.built_in import BuiltInScheme
from stoker.store.schemes.choice import scheme_in
from stoker.store.schemes.levels import OPENED_LEVELS
from stoker.store.schemes.renamed import RenamingScheme, note_for
from stoker.store.schemes.scanned import ScannedScheme
from stoker.system.atomic import replace_file
from stoker.system.files import names_in


def misplaced(steps: list[Spec], settings: Settings) -> Iterator[InputError]:
    store = Store.for_steps(settings, *steps)
    try:
        style_of(settings)
    except InputError as error:
        yield error
    yield from _sharing_a_file(steps, store)
    yield from _changing_their_names(steps, store)
    anywhere = cache(lambda: ModuleTree(store.tree.root, ScannedScheme("", "", None)))
    for spec in steps:
        is_asked_for = spec.mode != "build" or (settings.rebuild and spec.is_named)
        if not is_asked_for and (other := _other_scheme(spec, store, anywhere)) is not None:
            yield InputError(
                f"building {spec.module} would replace {store.install_dir(spec.module)}, whose module was named by"
                f" {other or 'another scheme'} and not by {store.scheme.easybuild_name}",
                hint=f"give --module-naming-scheme={other or 'NAME'}, or --module-only, which keeps the files",
            )
            return


def out_of_sight(plan: Plan) -> Iterator[InputError]:
    """A module can load only from the levels that it or its other dependencies open."""
    placements = {spec.module: spec.placement for spec in plan.steps if spec.placement}
    closed = {level for placement in placements.values() for level in placement.opens}
    opened: dict[str, set[str]] = {}
    for spec in plan.steps if closed else ():
        needs = [need.module for need in spec.needs if not (need.build_only or need.site_module)]
        if not opened.keys() >= set(needs) or spec.placement is None:  # an install without a recipe may open any
            continue
        levels = opened[spec.module] = {spec.placement.level, *spec.placement.opens}
        while seen := [need for need in needs if placements[need].level not in closed - levels]:
            levels.update(*(opened[need] for need in seen))
            needs = [need for need in needs if need not in seen]
        if needs and spec.to_build:
            yield InputError(
                f"{spec.module} could not load {needs[0]}, as nothing opens {placements[needs[0]].level}",
                file=spec.recipe.path,
                hint="add that one's toolchain to the dependencies",
            )


def shutting_a_level(plan: Plan, settings: Settings) -> Iterator[InputError]:
    """A compiler or an MPI library that has another class now, or lacks one of --moduleclasses."""
    opened = {level for spec in plan.steps if spec.placement for level in spec.placement.opens}
    store = Store(settings)
    for spec in plan.steps if store.levels else ():
        is_asked_for = settings.rebuild and spec.is_named
        if not (store.levels and spec.to_build) or is_asked_for or spec.mode == "sanity-check-only":
            continue
        for level in store.levels.opens(spec.module):
            if level.startswith(OPENED_LEVELS) and level not in opened and any(store.tree.root.glob(f"{level}/*/*")):
                yield InputError(
                    f"{spec.module} would no longer open {level}, so the modules there could not be loaded",
                    file=spec.recipe.path,
                    hint="give its moduleclass and --moduleclasses as before, or name it with --rebuild",
                )
                break


def dropping_what_a_level_gives(plan: Plan, settings: Settings) -> Iterator[InputError]:
    """The modules in a level do not load what its compiler or MPI library loaded when they were written."""
    store, steps = Store(settings), {spec.module: spec for spec in plan.steps if spec.to_build}
    survey = None
    for spec in steps.values() if store.levels else ():
        if spec.mode == "sanity-check-only" or (settings.rebuild and spec.is_named) or not spec.changes:
            continue
        from stoker.store.query.survey import Survey

        survey, kept = survey or Survey(store), [spec.module]
        for name in kept:
            if name in steps:
                kept += {need.module for need in steps[name].needs if not need.build_only}.difference(kept)
            elif name in survey:
                kept += set(survey.closure([name])).difference(kept)
        dropped = set(survey.closure([spec.module])).difference(kept) if spec.module in survey else set()
        for _, link in survey.all_users(spec.module) if dropped else ():
            is_left = link.user in survey and link.user not in steps
            if is_left and (missed := dropped.intersection(survey.left_to_its_level(link.user))):
                yield InputError(
                    f"{spec.module} would no longer load {min(missed)}, which {link.user} gets through it",
                    file=spec.recipe.path,
                    hint="name that one's recipe too, with --rebuild",
                )
                return


def _sharing_a_file(steps: list[Spec], store: Store) -> Iterator[InputError]:
    """A level does not tell foss from gompi."""
    owners: dict[str, PackageId] = {}
    for spec in steps:
        if placement := spec.placement or (None if store.levels else Placement("", spec.module)):
            package = PackageId.of(spec.module)
            other = store.scheme.occupant(package, placement) or owners.setdefault(placement.path, package)
            if other != package:
                cause = f"{spec.module} and {other} would both be the module {placement.path}"
                yield InputError(cause, file=spec.recipe.path, hint="keep one of them, or give one a versionsuffix")


def _changing_their_names(steps: list[Spec], store: Store) -> Iterator[InputError]:
    """Those who load the old module would be left with a file that no command looks after."""
    as_it_is = Store(store.settings)
    for spec in steps if isinstance(store.scheme, BuiltInScheme) or not store.levels else ():
        wanted = spec.recipe.module_alias or spec.recipe.name
        present = as_it_is.place(spec.module)
        if os.path.basename(os.path.dirname(present.placement.name)) != wanted and present.module_files():
            cause = f"{spec.module} is installed as the module {present.placement.name}, and would now be {wanted}"
            yield InputError(cause, file=spec.recipe.path, hint="remove it first, or put modaltsoftname back as it was")


def note_other_names(steps: Iterable[Spec], settings: Settings) -> None:
    """So that the commands which read no recipe find these modules."""
    scheme, permissions = Store(settings).scheme, Permissions(settings)
    for spec in steps:
        package, alias = PackageId.of(spec.module), spec.recipe.module_alias
        is_unknown = isinstance(scheme, RenamingScheme) and scheme.name_for(package) == package.name
        if alias and (is_unknown or isinstance(scheme, BuiltInScheme)):
            note = note_for(Store(settings).tree.root, package)
            permissions.make_folder(note.parent)
            replace_file(note, os.fsencode(alias), 0o644, durable=True)
            permissions.apply_to_file(note)


def _other_scheme(spec: Spec, store: Store, anywhere: Callable[[], ModuleTree]) -> str | None:
    """That of a whole install which has no module under this one. Empty if its name is not known."""
    folder = store.install_dir(spec.module)
    if not any(name.endswith(".eb") for name in names_in(folder / RECORDS)) or store.place(spec.module).module_files():
        return None
    own = {store.scheme.easybuild_name}
    own |= {HIERARCHY, MIGRATION} if own & {HIERARCHY, MIGRATION} else set()
    with suppress(StokerError):
        if (manifest := read_manifest(folder)) and scheme_in_form(manifest.module_form) not in own:
            return scheme_in_form(manifest.module_form)
    twins = store.place(spec.module).twins()
    if Store(store.settings).place(spec.module).module_files() or not any(anywhere().file(str(each)) for each in twins):
        return None  # it has changed its class, or lost its module
    return shown if (shown := scheme_in(store.tree.root)) not in own else ""
