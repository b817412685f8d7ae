"""The folders in which one package is built."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from stoker.execute.environment import clean_environment, inherited
from stoker.execute.files import link, remove
from stoker.schedule.channel import pack, unpack
from stoker.settings import Settings
from stoker.store.prefix import Store
from stoker.system.atomic import replace_file
from stoker.system.processes import BUILD_MARK
from stoker.system.secrets import Secrets

TEMPORARY_PREFIX = "stoker-"


class Scene(Struct, frozen=True):
    """Where a build stopped."""

    phase: str
    command: str | None
    cwd: Path
    env: dict[str, str]


class Workspace:
    def __init__(self, settings: Settings, module: str, licence_variables: tuple[str, ...] = ()) -> None:
        self.settings = settings
        self._licence_variables = licence_variables
        self.install_dir = Store(settings).install_dir(module)
        # Several prefixes may share one build folder, and users cannot remove what a colleague's failed build left.
        tag = hashlib.sha256(os.fsencode(f"{settings.software_dir} {os.geteuid()}")).hexdigest()[:6]
        self.root = settings.build_dir / f"{module.replace('/', '-')}-{tag}"
        self.build_dir = self.root / "build"
        self.scratch_dir = self.root / "scratch"
        self.home = self.root / "home"
        self.partial_install = self.root / "partial-install"
        self.last_good_log = self.scratch_dir / "last-good.log.zst"
        self.journal = self.root / "journal.jsonl"
        self._temporary = self.root / "tmp"  # a link
        self._scene = self.root / "scene"
        self.log = settings.log_dir / f"{module}.log"

    def make_afresh(self) -> None:
        self._remove_temporary()
        remove(self.root)
        for folder in (self.build_dir, self.scratch_dir, self.home):
            folder.mkdir(parents=True)
        # Files such as config.log may come to hold them.
        if self._licence_variables or Secrets(inherited(self.settings.keep_env)).variables:
            self.root.chmod(self.root.stat().st_mode & ~0o077)

    @contextmanager
    def temporary_dir(self) -> Iterator[Path]:
        """It lies elsewhere, since sockets in it need short paths. A resumed build gets the same one."""
        self._remove_temporary()
        try:
            self._temporary.readlink().mkdir(0o700)
        except OSError:
            if self.settings.tmpdir:
                self.settings.tmpdir.mkdir(parents=True, exist_ok=True)
            link(self._temporary, tempfile.mkdtemp(prefix=TEMPORARY_PREFIX, dir=self.settings.tmpdir))
        folder = self._temporary.readlink()
        try:
            yield folder
        finally:
            remove(folder)

    def _remove_temporary(self) -> None:
        """What a killed build left."""
        with suppress(OSError):
            folder = self._temporary.readlink()
            if folder.name.startswith(TEMPORARY_PREFIX) and folder.lstat().st_uid == os.geteuid():
                remove(folder)

    def save_scene(self, scene: Scene) -> None:
        replace_file(self._scene, pack(Secrets().withhold(scene)), 0o600, locked=True)

    def scene(self) -> Scene | None:
        """With the secrets of this process's environment in place of the build's."""
        try:
            scene: Scene = unpack(self._scene.read_bytes(), Scene)
        except (OSError, ValueError, msgspec.DecodeError):
            return None
        return Secrets().put_back(scene)

    def environment(self, temporary: Path) -> dict[str, str]:
        return {
            BUILD_MARK: str(self.install_dir),
            # Or else a prefix inside a checkout lends its git version to what is built.
            "GIT_CEILING_DIRECTORIES": str(self.root),
            **inherited(self._licence_variables),
            **clean_environment(self.home, temporary, self.settings.keep_env, self.settings.sysroot),
        }
