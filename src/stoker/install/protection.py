"""Keep a build from changing the system and other installs: by read-only mounts, or else by looking afterwards."""

import errno
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.execute.environment import inherited
from stoker.install.obstacles import RefusedWrite, refused_write
from stoker.install.workspace import Workspace
from stoker.store.layout import RECORDS
from stoker.store.prefix import Store
from stoker.system.foreign_ids import tolerate_foreign_ids
from stoker.system.mounts import WriteRules, mounts, thread_with_present_mounts
from stoker.system.namespaces import Isolation

SYSTEM_FOLDERS = ("/bin", "/boot", "/etc", "/lib", "/lib32", "/lib64", "/opt", "/sbin", "/srv", "/usr", "/var")
CACHE_VARIABLE = r"CACHE|TMP|TEMP|SCRATCH|CARGO_HOME"  # such as CCACHE_DIR

Listing = dict[str, tuple[int, int, int]]


class Protection:
    """For the process that runs the build, inside its sandbox."""

    def __init__(self, workspace: Workspace, dependencies: Iterable[Path], *, only_looks: bool = False) -> None:
        """With `only_looks`, the package's own install is protected too."""
        self.workspace = workspace
        self.settings = workspace.settings
        self.only_looks = only_looks
        self.installs = [root for root in dependencies if root.is_absolute() and root != root.parent]
        if only_looks:
            self.installs.append(workspace.install_dir)
        self.rules = self._rules()
        self._is_enforced = False
        self._exempt: Executor | None = None
        self._before: dict[Path, tuple[int, Listing]] = {}

    def begin(self, isolation: Isolation) -> None:
        """To be called before any thread is started."""
        if isolation.user:
            own = (self.workspace.build_dir, self.workspace.install_dir, _temporary_folder(self.workspace))
            with suppress(OSError):  # a build that then fails is tried again without namespaces
                tolerate_foreign_ids([*own, *self.settings.sources, *self.installs])
        if isolation.read_only:
            if self.settings.history and self.rules.forbids(self.settings.history):
                self._exempt = thread_with_present_mounts()
            self.rules.enforce()
            self._is_enforced = True
        else:
            self._before = {root: (root.stat().st_ino, _listing(root)) for root in self.installs if self._watches(root)}

    def exempt(self, write: Callable[[], None]) -> None:
        """For stoker's own writes to the history, whose folder SQLite needs but the build is not to have."""
        return self._exempt.submit(write).result() if self._exempt else write()

    def refused_write(self, since: int = 0, error: Exception | None = None) -> RefusedWrite | None:
        """The one that this error is about, or else the first in the log from byte `since` on."""
        if not self._is_enforced:
            return None
        if isinstance(error, OSError) and error.errno == errno.EROFS and error.filename:
            return RefusedWrite(Path(error.filename2 or error.filename))
        return refused_write(self.workspace.log, since, self.rules)

    def harm(self) -> StokerError | None:
        """Without read-only mounts the harm is done by now, but it must not go unnoticed."""
        for root, (inode, before) in self._before.items():
            if not root.is_dir() or root.stat().st_ino == inode:  # or else another run has replaced it as a whole
                after = _listing(root)
                changed = (path for path in sorted(before | after) if before.get(path) != after.get(path))
                if path := next((path for path in changed if self.rules.forbids(Path(path))), None):
                    return StokerError(
                        f"{path} was changed during the build, but belongs to a finished install",
                        hint=f"`stoker verify` shows the damage; mend the recipe, or permit it: --allow-write {root}",
                    )
        return None

    def _watches(self, root: Path) -> bool:
        """A vendor's module may name /usr as its root."""
        return (root / RECORDS).is_dir() and self.rules.forbids(root)

    def _rules(self) -> WriteRules:
        settings, install_dir = self.settings, self.workspace.install_dir
        rules = WriteRules()
        rules.forbid([*self.installs, *self._upstream_folders()])
        rules.allow(self._working_folders())
        rules.forbid([*map(Path, SYSTEM_FOLDERS), settings.software_dir, settings.modules_dir])
        rules.forbid(filter(Path.is_symlink, Store(settings).folders_above_installs()))
        if os.access("/", os.W_OK):
            rules.forbid_new_top_folders()
        if not self.only_looks:
            if install_dir.resolve() not in mounts():  # built in place, where it may remove its folder and make it anew
                rules.allow_new_entries(install_dir.parent)
            rules.allow([install_dir])
        if settings.object_cache:
            settings.object_cache.mkdir(parents=True, exist_ok=True)
        for folder in filter(None, (*settings.allow_write, settings.object_cache)):
            rules.allow_all_below(folder)
        return rules

    def _upstream_folders(self) -> Iterator[Path]:
        for folder in self.settings.upstream:
            yield folder
            if folder.parent.name == "modules":  # EasyBuild's layout
                yield from (folder.parent, folder.parent.with_name("software"))

    def _working_folders(self) -> Iterator[Path]:
        """These may lie below a protected folder."""
        settings = self.settings
        yield from (self.workspace.root, _temporary_folder(self.workspace), settings.index_dir, *settings.sources[:1])
        caches = [value for name, value in inherited(settings.keep_env).items() if re.search(CACHE_VARIABLE, name)]
        named = [os.environ.get("HOME", ""), "/var/tmp", *caches]
        yield from (Path(folder) for folder in named if _is_own_folder(folder))


def _temporary_folder(workspace: Workspace) -> Path:
    return workspace.settings.tmpdir or Path(tempfile.gettempdir())


def _is_own_folder(folder: str) -> bool:
    """A service's account may have / or /usr/sbin as its home."""
    return os.path.isabs(folder) and os.path.isdir(folder) and Path(folder).name not in ("", "bin", "sbin")


def _listing(root: Path) -> Listing:
    """Less the records, which other runs keep up, and Python's byte code, which merely using a package writes."""
    found = {}
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in ("__pycache__", RECORDS)]
        found[folder] = (0, 0, 0)
        links = [name for name in subfolders if os.path.islink(f"{folder}/{name}")]
        for path in (f"{folder}/{name}" for name in files + links if not name.endswith(".pyc")):
            with suppress(OSError):
                status = os.lstat(path)
                found[path] = (status.st_mode, status.st_size, status.st_mtime_ns)
    return found
