"""Modules of other prefixes that count as installed, as when a user builds on top of a site's stack."""

import os
from pathlib import Path

from stoker.modules.model import Module
from stoker.naming import PackageId
from stoker.plan.model import Installed
from stoker.settings import Settings
from stoker.store.prefix import Store


class Layers:
    """The prefix first, then each folder of `upstream`. Those are only ever read."""

    def __init__(self, settings: Settings) -> None:
        self._store = Store(settings)
        own = settings.modules_dir.resolve() if settings.upstream else None
        self._folders = [folder for folder in settings.upstream if own not in folder.resolve().parents]

    def installed(self, module: str) -> Installed | None:
        own = self._store.installed(module)
        holder = self._holder(module) if own is None else None
        return Installed(upstream=os.path.realpath(holder)) if holder else own

    def upstream_module(self, name: str) -> Module | None:
        if (folder := self._holder(name)) is None:
            return None
        if file := _file(folder, name):
            from stoker.modules.parse import read_module_file

            return read_module_file(file, name)
        return Module(name=name, root="", alias_of=_alias(folder, name))

    def _holder(self, module: str) -> Path | None:
        return next((folder for folder in self._folders if _file(folder, module) or _alias(folder, module)), None)


def _file(folder: Path, module: str) -> Path | None:
    return next(map(Path, filter(os.path.isfile, (f"{folder}/{module}.lua", f"{folder}/{module}"))), None)


def _alias(folder: Path, module: str) -> str | None:
    name = PackageId.of(module).name
    if not os.path.isdir(f"{folder}/{name}"):
        return None
    from stoker.modules.modulerc import read_aliases

    return read_aliases(folder, name).get(module)
