"""Keep `eb` out of an install that stoker is changing, and wait while `eb` changes one.

EasyBuild's lock is a folder, which outlives its owner. So stoker makes that folder with a mode of its own: whoever
holds stoker's lock on the install and finds such a folder knows that its maker is dead.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stoker.settings import Settings
from stoker.store.permissions import Permissions
from stoker.system.files import names_in, remove_if_empty
from stoker.system.lock import pauses

_OUR_FOLDER_MODE = stat.S_ISVTX | 0o555  # sticky, and not writable even for its owner


def lock_key(path: str) -> str:
    """The name of stoker's own lock. Installs that share a lock folder of EasyBuild's share that too."""
    return _flattened(path).replace("-", "_")


def _flattened(path: str) -> str:
    return path.replace("/", "_")


def lock_folders(settings: Settings, install: str) -> list[Path]:
    """EasyBuild names its lock after the install's path as it was given, so a path with a link in it has two.

    `install` is that path below the software folder.
    """
    software = settings.software_dir
    spellings = dict.fromkeys(spell(software) for spell in (os.path.abspath, os.path.realpath))
    return [software / ".locks" / _flattened(f"{spelling}/{install}.lock") for spelling in spellings]


def remove_abandoned(settings: Settings, key: str) -> None:
    """For the holder of stoker's lock of that name: the folders with which a dead stoker still keeps `eb` out."""
    folders = lock_folders(settings, key)
    locks, wanted = folders[0].parent, {lock_key(folder.name) for folder in folders}
    for folder in (locks / name for name in names_in(locks) if lock_key(name) in wanted):
        with suppress(FileNotFoundError):
            if _is_stokers(folder):
                remove_if_empty(folder)


@contextmanager
def easybuild_kept_out(settings: Settings, install: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    folders = lock_folders(settings, install)
    Permissions(settings).make_lock_folder(folders[0].parent)
    with ExitStack() as held:
        for folder in folders:
            _wait_until(_claim, folder, on_wait)
            held.callback(remove_if_empty, folder)
        for folder in _under_other_spellings(folders, _flattened(install)):
            _wait_until(_is_free, folder, on_wait)
        yield


def _under_other_spellings(folders: list[Path], install: str) -> list[Path]:
    """The locks of an `eb` that came through a link which we don't know."""
    known = tuple(folder.name.removesuffix(f"{install}.lock") for folder in folders)
    names = (name for name in names_in(folders[0].parent) if name.endswith(f"_{install}.lock"))
    return [folders[0].with_name(name) for name in names if not name.startswith(known)]


def _wait_until(succeeds: Callable[[Path], bool], folder: Path, on_wait: Callable[[str], None]) -> None:
    waiting = pauses(lambda: on_wait(_holder_of(folder)))
    while not succeeds(folder):
        next(waiting)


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


def _holder_of(folder: Path) -> str:
    since = ""
    with suppress(OSError):
        since = time.strftime(" since %Y-%m-%d %H:%M", time.localtime(folder.stat().st_mtime))
    return f"EasyBuild, which has held the lock{since} (if no `eb` is running, remove {folder})"
