"""Take things out of a prefix: modules, and the replaced installs that were kept for running jobs."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from stoker.api.prefix import open_prefix, survey_with_the_sites_modules
from stoker.errors import InputError, StokerError, in_words
from stoker.naming import PackageId
from stoker.quantities import TIME_UNITS
from stoker.report.console import warn
from stoker.report.style import listed
from stoker.settings import Settings
from stoker.store.commit.leftovers import Leftover, discard, leftovers
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.marking import is_default, make_default, mark
from stoker.store.commit.uninstall import remove_install
from stoker.store.commit.usage import LONGEST_JOB_DAYS, unused, used_by_runs
from stoker.store.layout import OLD_TREE_MARK
from stoker.store.manifest import InstallReason
from stoker.store.prefix import Store
from stoker.store.query.garbage import Garbage, find_garbage
from stoker.store.query.open_trees import open_trees
from stoker.store.query.removal import removal_order
from stoker.store.query.survey import Survey, is_pattern, modules_and_installs
from stoker.store.reasons import Reasons
from stoker.system.lock import BusyError


class Pruning(Struct, frozen=True):
    recovered: list[str]
    deleted: list[Leftover]
    kept: list[tuple[Leftover, str]]  # with the reason


def remove(
    settings: Settings,
    words: Sequence[str],
    on_wait: Callable[[str, str], None],
    *,
    dependents: bool = False,
    force: bool = False,
    with_others: bool = False,
    dry_run: bool = False,
) -> Iterator[str]:
    """Yields each module when it is gone. `on_wait` is told the module, and for whom it waits."""
    store = open_prefix(settings)
    if not dry_run:
        recover_abandoned(store)
    survey = survey_with_the_sites_modules(store)
    named = [module for word in words for module in _meant(survey, word, with_others=with_others)]
    order = removal_order(survey, named, with_dependents=dependents, force=force)
    if dry_run:
        yield from order
        return
    with unused(store, order, partial(on_wait, order[-1])):
        if modules_and_installs(store) != survey.modules:  # a dependent may have been installed while we waited
            removal_order(survey_with_the_sites_modules(store), order, with_dependents=False, force=force)
        for module in order:
            _uninstall(store, module, on_wait, save_changes=not force)
            yield module


def collect_garbage(
    settings: Settings, on_wait: Callable[[str, str], None], *, build_dependencies: bool = False, dry_run: bool = False
) -> tuple[Garbage, dict[str, int]]:
    """Also gives the size of each install that goes."""
    store = open_prefix(settings)

    def look(claimed: set[str] | None = None) -> tuple[Garbage, Survey]:
        # A run that ends during the survey leaves no claim, and the survey may lack its install.
        in_use = used_by_runs(store, tidy=not dry_run)
        survey = survey_with_the_sites_modules(Store(settings))
        return find_garbage(survey, in_use, claimed, build_dependencies=build_dependencies), survey

    if not dry_run:
        recover_abandoned(store)
    garbage, survey = look()
    manifests = {module: survey.member(module).manifest for module in garbage.modules}
    if garbage.modules and not dry_run:
        with unused(store, garbage.modules, partial(on_wait, garbage.modules[0])):
            garbage, _ = look(set(manifests))  # again, now that no build can start to use them
            for module in garbage.modules:
                _uninstall(store, module, on_wait, save_changes=True)
    return garbage, {module: manifest.size if (manifest := manifests[module]) else 0 for module in garbage.modules}


def count_replaced(settings: Settings) -> int:
    """The installs that wait for `prune`."""
    return sum(OLD_TREE_MARK in folder for folder in Store(settings).install_folders())


def _uninstall(store: Store, module: str, on_wait: Callable[[str, str], None], *, save_changes: bool) -> None:
    with locked(store, module, partial(on_wait, module)):
        if saved := remove_install(store, module, save_changes=save_changes):
            warn(f"what was added to {module} or changed in it by hand is now in {saved}")


def _meant(survey: Survey, word: str, *, with_others: bool) -> list[str]:
    """A pattern does not name what stoker could not bring back."""
    if not is_pattern(word) or word in survey:
        return [_one_module(survey, word)]
    modules = survey.select([word])
    if not with_others and (others := [module for module in modules if survey.member(module).made_by != "stoker"]):
        cause = f"nothing was removed, as {word} also matches what stoker did not make: {listed(others, 5)}"
        raise StokerError(cause, hint="add --any-maker, or narrow the pattern; --dry-run shows what would go")
    return modules


def set_reason(
    settings: Settings, words: Sequence[str], reason: InstallReason, on_wait: Callable[[str], None], *, dry_run: bool
) -> list[str]:
    """Returns the modules whose reason was another."""
    survey, reasons = Survey(open_prefix(settings)), Reasons(settings)
    members = [survey.member(module) for module in survey.select(words)]
    for member in members:
        if reason == "dependency" and member.made_by != "stoker" and member.module in words:
            raise InputError(
                f"stoker did not make {member.module}, so `gc` never takes it", hint="`stoker remove` does"
            )
    ours = (member for member in members if member.made_by == "stoker" or reason == "asked")
    changing = [member.module for member in ours if reasons.of(member.module, member.manifest) != reason]
    if changing and not dry_run:
        mark(survey.store, changing, reason, on_wait)
    return changing


def set_default(
    settings: Settings, word: str, on_wait: Callable[[str], None], *, unset: bool = False, dry_run: bool = False
) -> tuple[str | None, str | None]:
    """Returns the module that is marked as the default, before and after."""
    survey = Survey(store := open_prefix(settings))
    modules = survey.select([word])
    if unset:
        modules = [module for module in modules if is_default(store, module)][:1] or modules[:1]
    elif len(modules) > 1:
        raise InputError(f"say which version of {word} is to be the default", hint=f"installed: {', '.join(modules)}")
    elif survey.member(modules[0]).state not in ("installed", "damaged"):
        raise StokerError(f"{modules[0]} can't be the default, as it is not whole", hint="see `stoker list`")
    before, is_marked = store.tree.marked_default(modules[0]), is_default(store, modules[0])
    if not dry_run:
        make_default(store, modules[0], on_wait, unset=unset)
    if unset:
        return before, None if is_marked else before
    return before, store.alias_target(modules[0]) or modules[0]


def _one_module(survey: Survey, word: str) -> str:
    if PackageId.of(word).is_plain and not word.endswith(".eb"):
        place = survey.store.place(word)
        if place.install_dir.is_dir() and not place.module_files():
            return word  # also a folder without a module, as a failed `eb` leaves it
    modules = survey.select([word])
    if not PackageId.of(word).version and not word.endswith(".eb"):
        raise InputError(f"say which version of {word} to remove", hint=f"installed: {', '.join(modules)}")
    return modules[0]


def prune(settings: Settings, older_than_days: float = LONGEST_JOB_DAYS, *, dry_run: bool = False) -> Pruning:
    store = open_prefix(settings)
    pruning = Pruning([] if dry_run else recover_abandoned(store), [], [])
    found = list(leftovers(store))
    in_use = open_trees() if found else {}
    for leftover in found:
        reason: str | None
        if process := in_use.get(os.path.realpath(leftover.path)):
            reason = f"it is in use by process {process}"
        elif older_than_days and leftover.age < older_than_days * TIME_UNITS["d"]:
            reason = f"jobs may still use it, as it is younger than --older-than {older_than_days:g}"
        else:
            reason = None if dry_run else _try_to_discard(store, leftover)
        if reason:
            pruning.kept.append((leftover, reason))
        else:
            pruning.deleted.append(leftover)
    return pruning


def _try_to_discard(store: Store, leftover: Leftover) -> str | None:
    """What stood in the way, such as a colleague's files."""
    try:
        discard(store, leftover)
    except (BusyError, OSError) as error:
        return in_words(error)
    return None
