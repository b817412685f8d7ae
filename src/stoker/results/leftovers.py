"""What a test command has left in its folder. A test that needs it fails in every fresh folder, and is not flaky."""

import os
import shutil
import stat
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from stoker.errors import StokerError


class NoFreshStartError(StokerError):
    """A rerun cannot begin as the first run did."""


class Leftovers:
    def __init__(self, folder: Path, scratch: Path, unseen: Container[str] = ()) -> None:
        """Make it before the command first runs. `unseen` are paths in the folder that are never looked into."""
        self._folder, self._scratch, self._unseen = folder, scratch, unseen
        self._before = {path: entry.inode() for path, entry in self._walk()}

    def _walk(self, below: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
        """A folder comes after what it holds."""
        entries = []
        with suppress(OSError):
            entries = list(os.scandir(os.path.join(self._folder, below)))
        for entry in entries:
            if (path := below + entry.name) not in self._unseen:
                if entry.is_dir(follow_symlinks=False):
                    yield from self._walk(path + "/")
                yield path, entry

    def _new(self) -> list[tuple[str, bool]]:
        """Each with whether it is a folder. A file that was only renamed is not new: nothing would make it again."""
        gone, new = dict(self._before), []
        for path, entry in self._walk():
            if gone.pop(path, None) is None:
                new.append((path, entry.is_dir(follow_symlinks=False), entry.inode()))
        renamed = set(gone.values())
        return [(path, is_folder) for path, is_folder, inode in new if is_folder or inode not in renamed]

    @contextmanager
    def set_aside(self, is_own: Callable[[str, bool], bool] = lambda path, is_folder: True) -> Iterator[None]:
        """Afterwards, what has not been made again comes back."""
        taken: list[tuple[Path, Path | None]] = []
        with TemporaryDirectory(prefix="leftovers-", dir=self._scratch) as aside:
            try:
                for number, (path, is_folder) in enumerate(self._new()):
                    place, kept = self._folder / path, None if is_folder else Path(aside, str(number))
                    if is_own(path, is_folder) and _take(place, kept):
                        taken.append((place, kept))
                yield
            finally:
                for place, kept in reversed(taken):
                    _put_back(place, kept)


class BuildLeftovers(Leftovers):
    """Also notices a test that rewrites a file of the sources, such as the output that it expects."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        super().__init__(folder, scratch)
        files = {path: status for path in self._before if (status := self._status_of_file(path))}
        unpacked_at = min((status.st_ctime_ns for status in files.values()), default=0)
        # Only what came from an archive can be older than the oldest file here.
        self._sources = {path: status.st_mtime_ns for path, status in files.items() if status.st_mtime_ns < unpacked_at}

    def _status_of_file(self, path: str) -> os.stat_result | None:
        with suppress(OSError):
            status = os.lstat(os.path.join(self._folder, path))
            return status if stat.S_ISREG(status.st_mode) else None
        return None

    def afresh(self) -> AbstractContextManager[None]:
        for path, written_at in self._sources.items():
            if (status := self._status_of_file(path)) and status.st_mtime_ns != written_at:
                raise NoFreshStartError(f"the first run changed {path}, a file of the sources")
        return self.set_aside()


def _take(place: Path, kept: Path | None) -> bool:
    try:
        if kept:
            shutil.move(place, kept)
        elif any(place.iterdir()):
            return False
        else:
            place.rmdir()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise NoFreshStartError(f"the first run left {place}, which cannot be set aside: {error.strerror}") from None
    return True


def _put_back(place: Path, kept: Path | None) -> None:
    with suppress(OSError):  # the rerun may have put a file where its folder was
        if kept is None:
            place.mkdir()
        elif not os.path.lexists(place):
            shutil.move(kept, place)
