"""Keep an install in its place while other builds use it.

A build claims the installs that it uses, and a removal or a rebuild in place claims those that it takes away. A claim
is a lock of its own that lists them. Each side makes its claim before it reads the other side's, so one of two rivals
always sees the other. Then the build steps back, and the other waits with its claim standing.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from stoker.errors import StokerError
from stoker.naming import visible_name
from stoker.quantities import TIME_UNITS
from stoker.store.layout import state_dir
from stoker.store.permissions import Permissions
from stoker.store.prefix import Store, built_at
from stoker.system.atomic import replace_file
from stoker.system.files import names_in, read_if_there
from stoker.system.lock import hold, holder_of, is_held, note_on, pauses

USES = ".uses"
TAKES_AWAY = ".takes"
PLANS = ".plans"
SUBMITTED = ".submitted"
LONGEST_JOB_DAYS = 30  # jobs on other machines can't be seen, so only time shows that they have ended


@contextmanager
def using(store: Store, modules: Collection[str], on_wait: Callable[[str], None]) -> Iterator[bool]:
    """For the length of a build that needs these modules of the prefix, and all that they load.

    Gives whether it had to wait. The rival may then have ended by dying.
    """
    has_waited = False
    while True:
        used = _with_all_they_load(store, modules)
        with _claim(store, USES, used) if used else nullcontext():
            if not _rival(store, TAKES_AWAY, used):
                yield has_waited
                return
        _wait_for_rivals(store, TAKES_AWAY, used, on_wait)
        has_waited = True


@contextmanager
def unused(store: Store, modules: Collection[str], on_wait: Callable[[str], None]) -> Iterator[None]:
    """Wait until no build uses these modules, and let none start."""
    with _claim(store, TAKES_AWAY, modules):
        _wait_for_rivals(store, USES, modules, on_wait)
        yield


def planned(store: Store, modules: Collection[str]) -> AbstractContextManager[None]:
    """For the length of a run. Only `gc` heeds it: between two builds, a new dependency is needed by nothing."""
    return _claim(store, PLANS, modules)


@contextmanager
def submitted(store: Store, to_build: Collection[str], modules: Collection[str]) -> Iterator[Callable[[], None]]:
    """As `planned`, for jobs that outlive this process. Gives a function to call once they are known to have ended."""
    note = state_dir(store.settings) / (os.urandom(8).hex() + SUBMITTED)
    with planned(store, modules):
        replace_file(note, os.fsencode(" ".join(to_build) + "".join(f"\n{name}" for name in modules)), 0o644)
        yield lambda: note.unlink(missing_ok=True)


def used_by_runs(store: Store, *, tidy: bool = False) -> set[str]:
    """The visible names of all that builds use, or are going to. `tidy` deletes the notes of jobs that are over."""
    folder, used = state_dir(store.settings), set[str]()
    for claim in (folder / name for name in names_in(folder)):
        if claim.suffix in (USES, PLANS) and (not os.access(folder, os.W_OK) or is_held(claim)):
            used.update(note_on(claim).split())
        elif claim.suffix == SUBMITTED:
            to_build, _, modules = os.fsdecode(read_if_there(claim) or b"").partition("\n")
            with suppress(FileNotFoundError):
                if _may_still_run(store, to_build.split(), claim.stat().st_mtime):
                    used.update(map(visible_name, modules.split()))
                elif tidy:
                    claim.unlink()
    return used


def _may_still_run(store: Store, to_build: list[str], since: float) -> bool:
    is_recent = time.time() - since < LONGEST_JOB_DAYS * TIME_UNITS["d"]
    return is_recent and any(built_at(store.install_dir(module)) < since for module in to_build)


def _with_all_they_load(store: Store, modules: Iterable[str]) -> list[str]:
    found = list(dict.fromkeys(modules))
    for name in found:
        with suppress(StokerError, OSError):  # the build itself says what is missing
            module = store.module(name)
            found += [other for other in (module.alias_of, *module.loads) if other and other not in found]
    return found


def _claim(store: Store, kind: str, modules: Iterable[str]) -> AbstractContextManager[None]:
    folder = state_dir(store.settings)
    Permissions(store.settings).make_lock_folder(folder)
    return hold(folder / (os.urandom(8).hex() + kind), note="".join(f"{visible_name(name)}\n" for name in modules))


def _rival(store: Store, kind: str, modules: Iterable[str]) -> str | None:
    """In words, a live process whose claim of that kind covers one of the modules."""
    folder, ours = state_dir(store.settings), set(map(visible_name, modules))
    for claim in (folder / name for name in names_in(folder) if name.endswith(kind)):
        if (common := ours.intersection(note_on(claim).split("\n"))) and is_held(claim):
            return f"{holder_of(claim)}, which {'builds with' if kind == USES else 'is changing'} {min(common)}"
    return None


def _wait_for_rivals(store: Store, kind: str, modules: Collection[str], on_wait: Callable[[str], None]) -> None:
    if rival := _rival(store, kind, modules):
        waiting = pauses(lambda: on_wait(rival))
        while _rival(store, kind, modules):
            next(waiting)
