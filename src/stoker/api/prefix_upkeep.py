"""Take things out of a prefix: modules, and the replaced installs that were kept for running jobs."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from stoker.api.prefix import open_prefix, survey_with_the_sites_modules
from stoker.errors import InputError, in_words
from stoker.naming import PackageId
from stoker.quantities import TIME_UNITS
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.store.commit.leftovers import Leftover, discard, leftovers
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.uninstall import remove_install
from stoker.store.commit.usage import unused
from stoker.store.prefix import Store
from stoker.store.query.open_trees import open_trees
from stoker.store.query.removal import removal_order
from stoker.store.query.survey import Survey, modules_and_installs
from stoker.system.lock import BusyError

LONGEST_JOB_DAYS = 30  # jobs on other machines can't be seen, so only time shows that they have ended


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
    dry_run: bool = False,
) -> Iterator[str]:
    """Yields each module when it is gone. `on_wait` is told the module, and for whom it waits."""
    store = open_prefix(settings)
    if not dry_run:
        recover_abandoned(store)
    survey = survey_with_the_sites_modules(store)
    named = [_one_module(survey, word) for word in words]
    order = removal_order(survey, named, with_dependents=dependents, force=force)
    if dry_run:
        yield from order
        return
    with unused(store, order, partial(on_wait, order[-1])):
        if modules_and_installs(store) != survey.modules:  # a dependent may have been installed while we waited
            removal_order(survey_with_the_sites_modules(store), order, with_dependents=False, force=force)
        for module in order:
            with locked(store, module, partial(on_wait, module)):
                if saved := remove_install(store, module, save_changes=not force):
                    warn(f"what was added to {module} or changed in it by hand is now in {saved}")
            yield module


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
