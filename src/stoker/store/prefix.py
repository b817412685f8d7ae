"""What a prefix holds. Nothing here writes or takes a lock."""

import os
from contextlib import suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.modules.model import Module
from stoker.naming import FlatScheme, NamingScheme, PackageId
from stoker.plan.keys import MADE_BY_EB
from stoker.plan.model import Installed
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.formats import DamagedError
from stoker.store.journal import read_journal
from stoker.store.layout import Place
from stoker.store.manifest import Manifest, read_manifest
from stoker.store.module_tree import ModuleTree, is_module_name
from stoker.system.files import names_in, read_if_there


def is_by_easybuild(module_text: bytes) -> bool:
    return b"Built with EasyBuild" in module_text[-200:]


class Store:
    def __init__(self, settings: Settings, scheme: NamingScheme | None = None) -> None:
        self.settings = settings
        self.scheme = scheme or FlatScheme()
        self.tree = ModuleTree(layout.module_root(settings), self.scheme)
        # Planning asks about hundreds of modules, and joining strings is many times cheaper than joining paths.
        self._software = str(settings.software_dir)
        self._state = str(layout.state_dir(settings))

    def place(self, module: str) -> Place:
        return Place(self.settings, self.scheme, module)

    def install_dir(self, module: str) -> Path:
        return Path(self._root(module))

    def module_file(self, module: str) -> Path | None:
        PackageId.checked(module)
        return Path(file) if (file := self.tree.file(module)) else None

    def installed(self, module: str) -> Installed | None:
        """None also while a transaction, live or dead, has the install out of its place: its lock sorts that out."""
        if not self.tree.has_folder_for(module):
            return None
        if os.path.exists(f"{self._state}/{layout.journal_name(module)}"):
            journal = read_journal(self.place(module))
            if journal and not journal.leaves_install_alone:
                return None
        try:
            manifest = self.manifest(module)
        except DamagedError:
            return Installed(key="")
        if manifest and manifest.key != MADE_BY_EB:
            return manifest.as_installed(self.moved_from(module, manifest))
        return Installed() if self._is_usable(module) else None

    def moved_from(self, module: str, manifest: Manifest) -> str:
        """Where an install was built, if its prefix was moved or copied since. Another path to it is no move."""
        built_in, root = manifest.module.root, self._root(module)
        if built_in in ("", root) or manifest.module.alias_of:
            return ""
        with suppress(OSError):
            if os.path.samefile(built_in, root):
                return ""
        return built_in

    def manifest(self, module: str) -> Manifest | None:
        """None if the module is absent, or if `eb` made it or made it again."""
        root = self._root(module)
        if not os.path.exists(f"{root}/{layout.MANIFEST}"):
            return None
        if (file := self.tree.file(module)) is None:
            return read_manifest(root) if self.alias_target(module) else None
        text = read_if_there(file) or b""
        if is_by_easybuild(text) and text != read_if_there(f"{root}/{layout.MODULE_COPY}"):
            return None
        return read_manifest(root)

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
            if manifest and manifest.module.name == name:
                return manifest.module.written_in("Lua" if file.suffix == ".lua" else "Tcl")
        from stoker.modules.parse import read_module_file

        return read_module_file(file, name)

    def modules(self) -> list[str]:
        """Every module that has a file or is an alias, whether or not its install is there."""
        return self.tree.modules()

    def versions(self, name: str) -> list[str]:
        return self.tree.modules(name)

    def alias_target(self, module: str) -> str | None:
        return self.tree.alias_target(module)

    def install_folders(self) -> list[str]:
        """All that lies where the scheme puts installs, relative to the software folder. Some are not installs."""
        found = [""]
        for _ in range(self.scheme.install_depth):
            above = (folder for folder in found if not os.path.basename(folder).startswith("."))
            found = [os.path.join(up, name) for up in above for name in names_in(f"{self._software}/{up}")]
        return found

    def _root(self, module: str) -> str:
        return f"{self._software}/{self.scheme.install_folder(PackageId.checked(module))}"

    def _is_usable(self, module: str) -> bool:
        """Whether a module that stoker did not make leads anywhere."""
        if self.tree.file(module) is None:
            target = self.alias_target(module)
            return target is not None and is_module_name(target) and bool(self.tree.file(target))
        if names_in(self._root(module)):
            return True
        # Another layout of install folders, or a site's module for software that lies elsewhere.
        try:
            root = self.module(module).root
        except StokerError:
            return False
        return bool(root and names_in(root))
