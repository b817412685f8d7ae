"""One writer per install, whether it is stoker or EasyBuild.

Between stokers the lock is a file lock, which dies with its owner. EasyBuild's lock is a folder, which doesn't. So
stoker makes that folder with a mode of its own: whoever holds the file lock and finds such a folder knows that its
maker is dead.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.store.commit import flocks
from stoker.store.layout import JOURNAL_SUFFIX, state_dir
from stoker.store.permissions import Permissions
from stoker.store.prefix import Store
from stoker.system.atomic import DRAFT_SUFFIX
from stoker.system.files import names_in, read_if_there, remove_if_empty
from stoker.system.machine import user_name

_OUR_FOLDER_MODE = stat.S_ISVTX | 0o555  # sticky, and not writable even for its owner
_LONGEST_PAUSE = 1.0


class BusyError(StokerError):
    """Another process holds the lock."""


def refuse_to_wait(owner: str) -> None:
    raise BusyError(f"it is being changed by {owner}")


@contextmanager
def locked(store: Store, module: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    """Hold an install's lock, with what a dead owner left put right. `on_wait` is told once for whom we wait."""
    place = store.place(module)
    with _held(store, _flat(f"{place.name}/{place.version}"), on_wait):
        if place.journal.exists():
            from stoker.store.commit.recovery import recover

            recover(store, module)
        yield


def recover_abandoned(store: Store) -> list[str]:
    """Put right what dead processes left anywhere in the prefix, without waiting. Returns the modules concerned."""
    folder = state_dir(store.settings)
    recovered: list[str] = []
    if not os.access(folder, os.W_OK):
        return recovered
    for file in names_in(folder):
        with suppress(BusyError, PermissionError):
            if JOURNAL_SUFFIX in file:
                module = file.rpartition(JOURNAL_SUFFIX)[0].replace("@", "/", 1)
                with locked(store, module, refuse_to_wait):
                    Path(f"{store.place(module).journal}{DRAFT_SUFFIX}").unlink(missing_ok=True)
                    recovered += [module] if file.endswith(JOURNAL_SUFFIX) else []
            elif file.endswith(".lock"):
                with _held(store, file.removesuffix(".lock"), refuse_to_wait):
                    pass
            elif file.endswith(flocks.PACKAGE_SUFFIX) and (held := flocks.acquire(folder / file, wait=False)):
                flocks.release(folder / file, held)
    return recovered


def easybuild_lock(store: Store, module: str) -> Path:
    place = store.place(module)
    return _lock_folders(store, _flat(f"{place.name}/{place.version}"))[0]


def _lock_folders(store: Store, key: str) -> list[Path]:
    """EasyBuild names its lock after the install's path as it was given, so a path with a link in it has two."""
    software = store.settings.software_dir
    spellings = dict.fromkeys(_flat(spell(software)) for spell in (os.path.abspath, os.path.realpath))
    return [software / ".locks" / f"{spelling}_{key}.lock" for spelling in spellings]


def _under_other_spellings(folders: list[Path], key: str) -> list[Path]:
    """The locks of an `eb` that came through a link which we don't know."""
    known = tuple(folder.name.removesuffix(f"{key}.lock") for folder in folders)
    names = (name for name in names_in(folders[0].parent) if name.endswith(f"_{key}.lock"))
    return [folders[0].with_name(name) for name in names if not name.startswith(known)]


def _flat(path: str) -> str:
    return path.replace("/", "_").replace("-", "_")


@contextmanager
def _held(store: Store, key: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    file, folders = state_dir(store.settings) / f"{key}.lock", _lock_folders(store, key)
    permissions = Permissions(store.settings)
    permissions.make_folder(file.parent)
    permissions.make_folder(folders[0].parent)
    pauses = _pauses(lambda: on_wait(_stoker_owner(file)))
    while (descriptor := flocks.acquire(file, wait=False)) is None:
        next(pauses)
    with ExitStack() as held:
        held.callback(flocks.release, file, descriptor)
        _sign(descriptor)
        for folder in folders:
            _wait_for_easybuild(_claim, folder, on_wait)
            held.callback(remove_if_empty, folder)
        for folder in _under_other_spellings(folders, key):
            _wait_for_easybuild(_is_free, folder, on_wait)
        yield


def _wait_for_easybuild(succeeds: Callable[[Path], bool], folder: Path, on_wait: Callable[[str], None]) -> None:
    pauses = _pauses(lambda: on_wait(_easybuild_owner(folder)))
    while not succeeds(folder):
        next(pauses)


def _pauses(announce: Callable[[], None]) -> Iterator[None]:
    announce()
    pause = 0.02
    while True:
        time.sleep(pause)
        pause = min(pause * 1.3, _LONGEST_PAUSE)
        yield


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir(_OUR_FOLDER_MODE)
    except FileExistsError:
        with suppress(FileNotFoundError):
            return _is_stokers(folder)
        return _claim(folder) if not folder.is_symlink() else False
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:  # EasyBuild can't lock such a path either, so it never builds there
            raise
    return True


def _is_stokers(folder: Path) -> bool:
    return folder.stat().st_mode & (stat.S_ISVTX | stat.S_IWUSR) == stat.S_ISVTX


def _is_free(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return _is_stokers(folder)
    return True


def _sign(descriptor: int) -> None:
    with suppress(OSError):  # the lock must work on a full disk, or nothing could be removed from it
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"process {os.getpid()} of {user_name()} on {os.uname().nodename}".encode())


def _stoker_owner(file: Path) -> str:
    owner = (read_if_there(file) or b"")[:200].decode(errors="replace")
    return f"another stoker ({owner})" if owner else "another stoker"


def _easybuild_owner(folder: Path) -> str:
    since = ""
    with suppress(OSError):
        since = time.strftime(" since %Y-%m-%d %H:%M", time.localtime(folder.stat().st_mtime))
    return f"EasyBuild, which has held the lock{since} (if no `eb` is running, remove {folder})"
