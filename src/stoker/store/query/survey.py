"""Every module of a prefix, and which of them need which."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from stoker.errors import InputError, StokerError, did_you_mean
from stoker.naming import PackageId, visible_name
from stoker.store.formats import DamagedError
from stoker.store.layout import MANIFEST, RECORDS
from stoker.store.manifest import Manifest
from stoker.store.prefix import Store, is_by_easybuild
from stoker.system.files import names_in, read_if_there

State = Literal["installed", "changing", "no install", "no module", "damaged"]
Maker = Literal["stoker", "eb", "other"]
Reason = Literal["loads", "alias of", "built with"]


class Member(Struct, frozen=True, kw_only=True):
    module: str
    state: State  # changing: a transaction, live or dead, has it out of place
    manifest: Manifest | None = None
    made_by: Maker
    alias_of: str | None = None
    problem: str = ""


class Reliance(Struct, frozen=True):
    user: str
    reason: Reason
    used: str


class Survey:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.modules = modules_and_installs(store)
        self._members: dict[str, Member] = {}

    def member(self, module: str) -> Member:
        if module not in self._members:
            self._members[module] = self._look_at(module)
        return self._members[module]

    def forget(self, module: str) -> None:
        self.modules = [other for other in self.modules if visible_name(other) != visible_name(module)]

    def select(self, words: Iterable[str]) -> list[str]:
        """The modules that words name: each is a module, a package (all its versions) or the file name of a recipe."""
        return list(dict.fromkeys(module for word in words for module in self._matches(word)))

    def closure(self, modules: Iterable[str]) -> list[str]:
        """These modules, and all in the prefix that they load."""
        found = list(dict.fromkeys(modules))
        for module in found:
            used = (link.used for link in self.uses(module) if link.reason != "built with")
            found += [name for name in used if name in self.modules and name not in found]
        return found

    def users(self, module: str) -> list[Reliance]:
        """Links to a module, or to its hidden or visible twin, which has the same install."""
        return self._users.get(visible_name(module), [])

    def uses(self, module: str) -> list[Reliance]:
        member = self.member(module)
        links = [Reliance(module, "alias of", member.alias_of)] if member.alias_of else []
        loads = () if member.alias_of else self._loads(module)
        links += [Reliance(module, "loads", name) for name in dict.fromkeys(map(self._with_version, loads))]
        known = {link.used for link in links}
        needs = member.manifest.needs if member.manifest else ()
        return links + [Reliance(module, "built with", need.module) for need in needs if need.module not in known]

    @cached_property
    def _users(self) -> dict[str, list[Reliance]]:
        users: dict[str, list[Reliance]] = {}
        for module in self.modules:
            for link in self.uses(module):
                users.setdefault(visible_name(link.used), []).append(link)
        return users

    def _look_at(self, module: str) -> Member:
        alias_of = None if self.store.module_file(module) else self.store.alias_target(module)
        try:
            manifest = self.store.manifest(module)
            is_installed = self.store.installed(module) is not None
        except DamagedError as error:
            return Member(module=module, state="damaged", made_by="stoker", alias_of=alias_of, problem=str(error))
        state: State = "installed"
        if not is_installed and self.store.place(module).journal.exists():
            state = "changing"
        elif not is_installed:
            state = "no install" if alias_of or self.store.module_file(module) else "no module"
        has_manifest = manifest or (state == "no module" and (self.store.install_dir(module) / MANIFEST).exists())
        maker: Maker = "stoker" if has_manifest else "eb" if self._is_by_easybuild(module) else "other"
        return Member(module=module, state=state, manifest=manifest, made_by=maker, alias_of=alias_of)

    def _is_by_easybuild(self, module: str) -> bool:
        if file := self.store.module_file(module):
            return is_by_easybuild(read_if_there(file) or b"")
        return (self.store.install_dir(module) / RECORDS).is_dir()

    def _loads(self, module: str) -> Iterator[str]:
        try:
            yield from self.store.module(module).loads
        except StokerError:
            # What can't be read still protects the modules that it names.
            file = self.store.module_file(module)
            text = (read_if_there(file) if file else None) or b""
            words = set(text.replace(b'"', b" ").replace(b"'", b" ").decode(errors="replace").split())
            yield from (other for other in self.modules if other != module and other in words)

    def _with_version(self, name: str) -> str:
        """A site's own module may load a bare name. That is certain to mean a version only if there is just one."""
        versions = [] if "/" in name else [module for module in self.modules if module.startswith(f"{name}/")]
        return versions[0] if len(versions) == 1 else name

    def _matches(self, word: str) -> list[str]:
        if word in self.modules:
            return [word]
        recipe = word.rpartition("/")[2]
        found = [
            module
            for module in self.modules
            if word in (visible_name(module), PackageId.of(module).name)
            or recipe == visible_name(module).replace("/", "-") + ".eb"
        ]
        if not found:
            near = did_you_mean(word, {*self.modules, *(PackageId.of(module).name for module in self.modules)})
            raise InputError(
                f"{word} is not installed in {self.store.settings.prefix}", hint=near or "`stoker list` shows what is"
            )
        return found


def modules_and_installs(store: Store) -> list[str]:
    """The modules, and those of stoker's installs that have lost theirs."""
    modules, software = store.modules(), store.settings.software_dir
    known = set(map(visible_name, modules))
    folders = (
        f"{name}/{version}" for name in names_in(software) if name[0] != "." for version in names_in(software / name)
    )
    orphans = [
        name
        for name in folders
        if name not in known and "/." not in name and os.path.exists(software / name / MANIFEST)
    ]
    return sorted([*modules, *orphans], key=str.lower)
