"""What a prefix holds. Nothing here writes or takes a lock."""

import os
from contextlib import suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.modules.model import Module
from stoker.naming import PackageId
from stoker.plan.keys import MADE_BY_EB
from stoker.plan.model import Installed
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.formats import DamagedError
from stoker.store.journal import read_journal
from stoker.store.layout import Place
from stoker.store.manifest import Manifest, read_manifest
from stoker.system.files import names_in, read_if_there

_NOT_VERSIONS = ("modulerc", "version", "default")


def is_by_easybuild(module_text: bytes) -> bool:
    return b"Built with EasyBuild" in module_text[-200:]


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # Planning asks about hundreds of modules, and joining strings is many times cheaper than joining paths.
        self._modules = os.path.join(settings.modules_dir, "all")
        self._software = str(settings.software_dir)
        self._state = str(layout.state_dir(settings))

    def place(self, module: str) -> Place:
        return Place(self.settings, module)

    def install_dir(self, module: str) -> Path:
        return Path(self._root(module))

    def module_file(self, module: str) -> Path | None:
        PackageId.checked(module)
        return Path(file) if (file := self._module_file(module)) else None

    def installed(self, module: str) -> Installed | None:
        """None also while a transaction, live or dead, has the install out of its place: its lock sorts that out."""
        if not os.path.isdir(f"{self._modules}/{PackageId.of(module).name}"):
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
        if (file := self._module_file(module)) is None:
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
                return manifest.module
        from stoker.modules.parse import read_module_file

        return read_module_file(file, name)

    def modules(self) -> list[str]:
        """Every module that has a file or is an alias, whether or not its install is there."""
        found = []
        for name in names_in(self.settings.modules_dir / "all"):
            if not name.startswith("."):
                found += self.versions(name)
        return sorted(found, key=str.lower)

    def versions(self, name: str) -> list[str]:
        folder = self.settings.modules_dir / "all" / name
        files = [file for file in names_in(folder) if _names_a_module(file) and (folder / file).is_file()]
        return sorted({*(f"{name}/{file.removesuffix('.lua')}" for file in files), *self._aliases(name)})

    def alias_target(self, module: str) -> str | None:
        return self._aliases(PackageId.of(module).name).get(module)

    def _root(self, module: str) -> str:
        package = PackageId.checked(module)
        return f"{self._software}/{package.name}/{package.version}"

    def _module_file(self, module: str) -> str | None:
        return next(filter(os.path.isfile, (f"{self._modules}/{module}.lua", f"{self._modules}/{module}")), None)

    def _aliases(self, name: str) -> dict[str, str]:
        if not any(os.path.exists(f"{self._modules}/{name}/{file}") for file in (".modulerc.lua", ".modulerc")):
            return {}
        from stoker.modules.modulerc import read_aliases

        aliases = read_aliases(Path(self._modules), name)
        return {
            alias: target for alias, target in aliases.items() if _names_a_module(PackageId.of(alias).dotted_version)
        }

    def _is_usable(self, module: str) -> bool:
        """Whether a module that stoker did not make leads anywhere."""
        if self._module_file(module) is None:
            target = self.alias_target(module)
            return (
                target is not None
                and _names_a_module(PackageId.of(target).dotted_version)
                and bool(self._module_file(target))
            )
        if names_in(self._root(module)):
            return True
        # Another layout of install folders, or a site's module for software that lies elsewhere.
        try:
            root = self.module(module).root
        except StokerError:
            return False
        return bool(root and names_in(root))


def _names_a_module(file: str) -> bool:
    version = file.removesuffix(".lua").removeprefix(".")
    is_backup = file.endswith("~") or ".bak_" in file
    return bool(version) and not (is_backup or version[0] == "." or "/" in file or version in _NOT_VERSIONS)
