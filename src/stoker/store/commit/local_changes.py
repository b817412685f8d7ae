"""The files that people added to an install or changed in it, after it was made."""

import os
import re
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from stoker.errors import StokerError
from stoker.store import layout
from stoker.store.formats import DamagedError
from stoker.store.inventory import UNLISTED, Item, describe, differences, read_doubtful, read_inventory, write_inventory
from stoker.store.prefix import easybuild_logs
from stoker.system.files import walk

_EASYBUILDS_RECORD = re.compile(rf"{layout.RECORDS}(/(easybuild-.*|reprod.*|.*-easybuild-devel|.*\.(eb|patch)))?")
_MOMENT, _LONGEST_SWEEP = 0.05, 3600  # seconds


class LocalChanges:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.doubtful: set[str] = set()  # those of `paths` that were there before an adoption, and may be `eb`'s
        try:
            self._as_built: dict[str, Item] | None = read_inventory(root)
            paths = [difference.path for difference in differences(root) if difference.change != "missing"]
            self.doubtful = {path for path in read_doubtful(root) if os.path.lexists(root / path)}
            paths = list(self.doubtful.union(paths))
        except DamagedError:
            self._as_built, paths = None, _touched_since_easybuild(root)
        self.paths = sorted(path for path in paths if "__pycache__" not in path.split("/"))
        for path in self.paths:
            if _is_folder(root / path) and not os.access(root / path, os.R_OK | os.X_OK):
                raise StokerError("you may not read this folder, so what it holds would be lost", file=root / path)

    @property
    def are_certain(self) -> bool:
        """Without a list of the files as they were built, `paths` holds all that may be a change."""
        return self._as_built is not None

    def all_paths(self) -> list[str]:
        """Changed or not."""
        return [path for path, _ in walk(self._root)]

    def missing_from(self, new: Path) -> list[str]:
        """Those that a new tree does not have as they are."""
        return [path for path in self.paths if _item(new, path) != _item(self._root, path)]

    def can_carry(self, path: str, new: Path) -> bool:
        """Whether the new tree has at that path just what the earlier one had when it was built."""
        if self._as_built is None or path in self.doubtful:
            return False
        above = (new / folder for folder in PurePath(path).parents)
        if any(os.path.lexists(folder) and not _is_folder(folder) for folder in above):
            return False
        found = _item(new, path)
        involves_a_folder = _is_folder(self._root / path) or _is_folder(new / path)
        return found == self._as_built.get(path) and not (found and involves_a_folder)

    def copy(self, paths: Iterable[str], target: Path) -> None:
        """With the owners and modes that they have, so that what was private stays so."""
        for path in paths:
            for folder in reversed(PurePath(path).parents):
                _copy_folder(self._root / folder, target / folder)
            source = self._root / path
            (_copy_folder if _is_folder(source) else _copy_file)(source, target / path)

    def keep_off_the_list(self, paths: list[str], new: Path) -> None:
        """For a new tree that began as a copy. The next rebuild must still know these for changes."""
        if paths:
            items, as_built = read_inventory(new), self._as_built or {}
            for path in paths:
                items.pop(path, None)
            known = (path for path in paths if path in as_built and path not in self.doubtful)
            write_inventory(new, items | {path: as_built[path] for path in known})


def _touched_since_easybuild(root: Path) -> list[str]:
    """`eb` ends its log after it has set the permissions. Of a folder without such a log, all may be a person's."""
    built = min((os.lstat(log).st_mtime_ns for log in easybuild_logs(root)), default=0)
    found = (
        (path, entry) for path, entry in walk(root, skip_shut=True) if path not in UNLISTED and not _is_record(path)
    )
    return [
        path
        for path, entry in found
        if entry.stat(follow_symlinks=False).st_ctime_ns > built
        and not (entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK))
    ]


def doubtful_for_adoption(root: Path, module_file: Path | None) -> list[str]:
    """What a person may have added or changed. An edited module file counts as its copy.

    Where the log was touched too, as by `chmod -R` or a restore from a backup, that touch does not count.
    """
    touched = _touched_since_easybuild(root)
    logs = [os.lstat(log) for log in easybuild_logs(root)]
    built = min((log.st_mtime for log in logs), default=0)
    swept = max((log.st_ctime + min(log.st_ctime - log.st_mtime, _LONGEST_SWEEP) for log in logs), default=0)
    if logs and max(log.st_ctime for log in logs) - max(log.st_mtime for log in logs) > _MOMENT:
        times = ((path, (root / path).lstat()) for path in touched)
        touched = [path for path, status in times if status.st_mtime > built or status.st_ctime > swept]
    is_edited = module_file and module_file.stat().st_mtime > max((log.st_mtime for log in logs), default=0)
    return [*(path for path in touched if "__pycache__" not in path), *([layout.MODULE_COPY] if is_edited else [])]


def _is_record(path: str) -> bool:
    return bool(_EASYBUILDS_RECORD.fullmatch(path))


def _item(root: Path, path: str) -> Item | None:
    try:
        return describe(str(root / path), (root / path).lstat())
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _copy_folder(source: Path, target: Path) -> None:
    """One that is there is only opened to its owner."""
    if not target.is_dir():
        target.mkdir(0o700)
        _copy_rights(source, target)
    if not os.access(target, os.W_OK | os.X_OK):
        target.chmod(target.stat().st_mode | stat.S_IRWXU)


def _copy_file(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:  # it is another user's, or the file system has no hard links
        if source.is_symlink():
            target.symlink_to(source.readlink())
        elif source.is_file():
            target.touch(0o600)
            shutil.copyfile(source, target)
            _copy_rights(source, target)


def _copy_rights(source: Path, target: Path) -> None:
    group = source.stat().st_gid
    with suppress(OSError):
        os.chown(target, -1, group)
    shutil.copystat(source, target)
    if target.stat().st_gid != group:  # the rights of its group must not go to another
        mode = target.stat().st_mode
        target.chmod(mode & ~0o070 | (mode & 0o007) << 3)
