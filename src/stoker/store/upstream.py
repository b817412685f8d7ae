"""Modules of other prefixes that count as installed, as when a user builds on top of a site's stack."""

import os
from contextlib import suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.modules.model import Module
from stoker.naming import Planned
from stoker.plan.model import HostProgram, Installed
from stoker.settings import Settings
from stoker.store.manifest import read_manifest
from stoker.store.module_tree import ModuleTree
from stoker.store.prefix import Store, built_at
from stoker.store.schemes.glance import Glance


class Layers:
    """The prefix first, then each folder of `upstream`. Those are only ever read."""

    def __init__(self, settings: Settings, planned: Planned | None = None) -> None:
        self._store = Store(settings, planned)
        self.upstream = settings.upstream
        self.trees = self._store.trees
        self.levels = self._store.levels

    def installed(self, module: str) -> Installed | None:
        own = self._store.installed(module)
        holder = self._holder(module) if own is None else None
        return Installed(upstream=os.path.realpath(holder.root), host=_stood_for(holder, module)) if holder else own

    def module(self, name: str) -> Module:
        """What loading a module does, wherever it lies."""
        upstream = self.upstream_module(name) if self._store.installed(name) is None else None
        return upstream or self._store.module(name)

    def upstream_module(self, name: str) -> Module | None:
        if (tree := self._holder(name)) is None:
            return None
        if file := tree.file(name):
            return self._store.read_module(Path(file), name)
        return Module(name=name, root="", alias_of=_means(tree, name))

    def upstream_file(self, name: str) -> str | None:
        return tree.file(name) if (tree := self._holder(name)) else None

    def built_upstream_at(self, name: str) -> float:
        """0 unless a module lies upstream. Where its install has no records, the module file's time serves."""
        file = self.upstream_file(name) if self._store.installed(name) is None else None
        if file is None:
            return 0
        root = _root_in(file)
        with suppress(StokerError, OSError):
            return (root and built_at(root)) or os.stat(file).st_mtime
        return 0

    def _holder(self, module: str) -> ModuleTree | None:
        return next((tree for tree in self.trees[1:] if tree.file(module) or _means(tree, module)), None)


def _stood_for(tree: ModuleTree, module: str) -> HostProgram | None:
    """A stand-in has none of its recipe's dependencies, wherever it lies."""
    file = tree.file(module)
    with suppress(StokerError, OSError):
        if file and (root := _root_in(file)) and (manifest := read_manifest(root)):
            return manifest.host
    return None


def _root_in(module_file: str) -> str:
    return (Glance.at(module_file.removesuffix(".lua")) or Glance("")).root


def _means(tree: ModuleTree, module: str) -> str | None:
    return tree.marked_default(module) if module.endswith("/default") else tree.alias_target(module)
