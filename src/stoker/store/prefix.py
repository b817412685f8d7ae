"""What a prefix holds. Nothing here writes or takes a lock."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.modules.model import Module
from stoker.naming import FlatScheme, PackageId, Placement, Planned, visible_name
from stoker.plan.keys import MADE_BY_EB
from stoker.plan.model import Installed, Spec
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.formats import DamagedError
from stoker.store.journal import read_journal
from stoker.store.layout import Place
from stoker.store.manifest import Manifest, manifest_unless_damaged, read_manifest
from stoker.store.module_tree import ModuleTree, is_module_name
from stoker.store.schemes.choice import scheme_of
from stoker.system.files import names_in, read_if_there

if TYPE_CHECKING:
    from stoker.store.schemes.levels import Levels

_EASYBUILDS_LOG = re.compile(r"easybuild-.*\.log(\.\w+)?")

_EASYBUILDS_MARK = re.compile(rb"\n(?:--|#) Built with EasyBuild version ")  # a site's footer comes after it


def is_by_easybuild(module_text: bytes) -> bool:
    mark = b"Built with EasyBuild"
    return mark in module_text and (mark in module_text[-200:] or bool(_EASYBUILDS_MARK.search(module_text)))


def easybuild_logs(install_dir: str | Path) -> list[str]:
    """One for each run of `eb` on an install."""
    records = f"{install_dir}/{layout.RECORDS}"
    return [f"{records}/{name}" for name in names_in(records) if _EASYBUILDS_LOG.fullmatch(name)]


def built_at(install_dir: str | Path, manifest: Manifest | None = None) -> float:
    """When an install took its place, or 0. A rollback brings back the earlier time, and an adoption changes none."""
    manifest = manifest or manifest_unless_damaged(install_dir)
    if manifest and manifest.built:
        return manifest.built
    logs = [] if manifest and not manifest.adopted else easybuild_logs(install_dir)
    record = layout.MANIFEST if manifest and not manifest.adopted else layout.RECORDS
    try:
        # A build by `eb` empties the folder, so later logs are those of --module-only and its kin.
        return min([os.lstat(file).st_mtime for file in logs or [f"{install_dir}/{record}"]])
    except OSError:
        return 0


def _is_remade_by_easybuild(root: str, module_text: bytes) -> bool:
    """Where stoker handed the build to `eb`, a module that differs may just have been edited."""
    if not is_by_easybuild(module_text) or module_text == (original := read_if_there(f"{root}/{layout.MODULE_COPY}")):
        return False
    if not is_by_easybuild(original or b""):
        return True
    committed = os.stat(f"{root}/{layout.MANIFEST}").st_mtime_ns
    return any(os.lstat(log).st_mtime_ns > committed for log in easybuild_logs(root))


class Store:
    def __init__(self, settings: Settings, planned: Planned | None = None) -> None:
        self.settings = settings
        self.tree = ModuleTree(layout.module_root(settings), scheme_of(settings, planned))
        self.scheme = self.tree.scheme
        # Planning asks about hundreds of modules, and joining strings is many times cheaper than joining paths.
        self._software = str(settings.software_dir)
        self._state = str(layout.state_dir(settings))
        self._install_dirs: dict[str, Path] = {}
        self._roots: dict[str, str] = {}

    @classmethod
    def for_steps(cls, settings: Settings, *steps: Spec) -> Self:
        """One that knows where their modules belong, though they are not there yet."""
        return cls(settings, {visible_name(spec.module): spec.placement for spec in steps}.get)

    @cached_property
    def trees(self) -> list[ModuleTree]:
        """Its own, and then each folder of `upstream`."""
        own = self.settings.modules_dir.resolve() if self.settings.upstream else None
        folders = (each for each in self.settings.upstream if own not in (each.resolve(), *each.resolve().parents))
        return [self.tree, *(ModuleTree(folder, self.scheme) for folder in folders)]

    @cached_property
    def levels(self) -> "Levels | None":
        """None where a module is loaded by its package's name."""
        if isinstance(self.scheme, FlatScheme):
            return None
        from stoker.store.schemes.levels import Levels

        return Levels(self.trees)

    def place(self, module: str, placement: Placement | None = None) -> Place:
        package = PackageId.checked(module)
        return Place(self.settings, module, self.scheme.install_folder(package), placement or self._placement(package))

    def read_module(self, file: Path, name: str, placement: Placement | None = None) -> Module:
        from stoker.modules.parse import read_module_file

        module = read_module_file(file, name)
        return self.levels.in_full(module, placement) if self.levels else module

    def install_dir(self, module: str) -> Path:
        if module not in self._install_dirs:
            self._install_dirs[module] = Path(self.root(module))
        return self._install_dirs[module]

    def module_file(self, module: str) -> Path | None:
        PackageId.checked(module)
        return Path(file) if (file := self.tree.file(module)) else None

    def installed(self, module: str) -> Installed | None:
        """None also while a transaction, live or dead, has the install out of its place: its lock sorts that out."""
        if not self.tree.has_folder_for(module) or self._is_out_of_place(module):
            return None
        try:
            manifest = self.manifest(module)
        except DamagedError:
            return Installed(key="")
        if manifest and manifest.key != MADE_BY_EB:
            return manifest.as_installed(self.moved_from(module, manifest))
        return Installed() if self._is_usable(module) else None

    def is_installed(self, module: str, manifest: Manifest | None, *, has_file: bool, has_journal: bool) -> bool:
        """As `installed`, for a caller that knows these."""
        is_whole = bool(manifest and manifest.key != MADE_BY_EB) or (
            has_file and os.path.isdir(f"{self.root(module)}/{layout.RECORDS}")
        )
        return (is_whole or self._is_usable(module)) and not (has_journal and self._is_out_of_place(module))

    def moved_from(self, module: str, manifest: Manifest) -> str:
        """Where an install was built, if its prefix was moved or copied since. Another path to it is no move."""
        built_in, root = manifest.module.root, self.root(module)
        if built_in in (root, "") or manifest.module.alias_of:
            return ""
        with suppress(OSError):
            if os.path.samefile(built_in, root):
                return ""
        return built_in

    def manifest(self, module: str) -> Manifest | None:
        """None if the module is absent, or if `eb` made it or made it again."""
        root = self.root(module)
        if not os.path.exists(f"{root}/{layout.MANIFEST}"):
            return None
        if (file := self.tree.file(module)) is None:
            return read_manifest(root) if self.alias_target(module) else None
        return self.manifest_beside(module, read_if_there(file) or b"")

    def manifest_beside(self, module: str, module_text: bytes) -> Manifest | None:
        """For a caller that has read the module file."""
        root = self.root(module)
        if is_by_easybuild(module_text) and not os.path.exists(f"{root}/{layout.MANIFEST}"):
            return None
        return None if _is_remade_by_easybuild(root, module_text) else read_manifest(root)

    def module(self, name: str) -> Module:
        """What loading a module does. The file has the last word, since administrators edit it."""
        file = self.module_file(name)
        if file is None:
            if (target := self.alias_target(name)) is None:
                hint = "`stoker list` shows what is"
                raise StokerError(f"{name} is not installed in {self.settings.prefix}", hint=hint)
            return Module(name=name, root=str(self.install_dir(name)), alias_of=target)
        install_dir = self.install_dir(name)
        if read_if_there(file) == read_if_there(install_dir / layout.MODULE_COPY):
            manifest = read_manifest(install_dir)
            if manifest and manifest.module.name == name and not manifest.has_site_text:
                module = manifest.module.written_in("Lua" if file.suffix == ".lua" else "Tcl")
                return replace(module, loaded_as=self.scheme.load_name(PackageId.of(name))) if self.levels else module
        return self.read_module(file, name)

    def modules(self) -> list[str]:
        """Every module that has a file or is an alias, whether or not its install is there."""
        return self.tree.modules()

    def versions(self, name: str) -> list[str]:
        return self.tree.modules(name)

    def alias_target(self, module: str) -> str | None:
        return self.tree.alias_target(module)

    def install_folders(self) -> list[str]:
        """All that lies where the scheme puts installs, relative to the software folder. Some are not installs."""
        return self._entries_at(self.scheme.install_depth)

    def folders_above_installs(self) -> list[Path]:
        depths = range(1, self.scheme.install_depth)
        return [Path(self._software, folder) for depth in depths for folder in self._entries_at(depth)]

    def _entries_at(self, depth: int) -> list[str]:
        found = [""]
        for _ in range(depth):
            above = (folder for folder in found if not os.path.basename(folder).startswith("."))
            found = [f"{up}/{name}".lstrip("/") for up in above for name in names_in(f"{self._software}/{up}")]
        return found

    def _placement(self, package: PackageId) -> Placement:
        """An install may be known only by its twin's module."""
        twin = package._replace(hidden=not package.hidden)
        by_twin = self.levels and not self.tree.file(str(package)) and self.tree.file(str(twin))
        return self.scheme.placement(twin if by_twin else package).named_as(package)

    def root(self, module: str) -> str:
        """As `install_dir`, but quicker."""
        if (root := self._roots.get(module)) is None:
            root = self._roots[module] = f"{self._software}/{self.scheme.install_folder(PackageId.checked(module))}"
        return root

    def _is_out_of_place(self, module: str) -> bool:
        has_journal = os.path.exists(f"{self._state}/{layout.journal_name(module)}")
        journal = read_journal(self.place(module)) if has_journal else None
        return journal is not None and not journal.leaves_install_alone

    def _is_usable(self, module: str) -> bool:
        """Whether a module that stoker did not make leads anywhere."""
        if self.tree.file(module) is None:
            target = self.alias_target(module)
            return target is not None and is_module_name(target) and bool(self.tree.file(target))
        if names_in(self.root(module)):
            return True
        # Another layout of install folders, or a site's module for software that lies elsewhere.
        try:
            root = self.module(module).root
        except StokerError:
            return False
        return bool(root and names_in(root))
