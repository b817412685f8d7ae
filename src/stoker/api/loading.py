"""Load modules of a prefix and of those upstream without a module tool, for `stoker run` and `stoker env`."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from stoker.errors import InputError, did_you_mean
from stoker.lifecycle.dialect import index_for
from stoker.modules.environment import load_order
from stoker.modules.model import Module
from stoker.modules.modulerc import DEFAULT
from stoker.modules.session import Session
from stoker.modules.validity import check
from stoker.naming import PackageId, hidden_name
from stoker.settings import Settings
from stoker.store.upstream import Layers


class LoadedModules(Struct, frozen=True):
    modules: list[str]  # in the order in which they were loaded
    env: dict[str, str]  # the whole environment afterwards
    variables: dict[str, str]  # the part of it that the modules set
    unset: list[str]
    aliases: dict[str, str]


def load_modules(words: Iterable[str], settings: Settings) -> LoadedModules:
    """Each word is a module, a package, the start of a version, or a recipe."""
    names = _Names(settings)
    session = Session(os.environ, names.module, [tree.root for tree in names.trees])
    session.load(_without_swapped([names.resolve(word) for word in words], names))
    modules, env = list(session.loaded.values()), session.env
    _check(modules)
    if "MANPATH" in env and not os.environ.get("MANPATH"):
        env["MANPATH"] += ":"  # an empty entry stands for the system's own pages
    named = {change.name for module in modules for change in module.changes}
    variables = {name: value for name, value in env.items() if name in named or os.environ.get(name) != value}
    return LoadedModules(list(session.loaded), env, variables, sorted(os.environ.keys() - env), session.aliases)


def _without_swapped(wanted: list[str], names: "_Names") -> list[str]:
    """A module that has no conflict with its other versions takes the place of one that was named before it."""
    kept: list[str] = []
    for module in (load_order([name], names.module)[-1] for name in wanted):
        package = PackageId.of(module.name).name
        kept = [name for name in kept if module.conflict or PackageId.of(name).name != package] + [module.name]
    return kept


def _check(modules: list[Module]) -> None:
    owners: dict[str, str] = {}
    for module in modules:
        check(module)
        if (other := owners.setdefault(PackageId.of(module.name).name, module.name)) != module.name and module.conflict:
            raise InputError(f"{other} and {module.name} can't be loaded together", hint="choose one toolchain")


class _Names:
    """Which module a name means. The prefix comes before those upstream, and $MODULEPATH is for what they load."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._layers = Layers(settings)
        self._read: dict[str, Module] = {}
        self.trees = self._layers.trees

    def module(self, name: str) -> Module:
        if name not in self._read:
            self._read[name] = self._find(name)
        return self._read[name]

    def resolve(self, word: str) -> str:
        if word.endswith(".eb"):
            return self._of_recipe(word)
        if module := word if self._exists(word) else self._completed(word):
            return module
        raise self._not_installed(word)

    def _find(self, name: str) -> Module:
        if self._exists(name):
            return self._layers.module(name)
        if PackageId.of(name).version in ("", DEFAULT) and (default := self._completed(name)):
            return Module(name=name, root="", alias_of=default)
        if not os.environ.get("MODULEPATH"):
            raise self._not_installed(name)
        from stoker.modules.lmod import external_module

        return external_module(name)

    def _exists(self, name: str) -> bool:
        return PackageId.of(name).is_plain and any(tree.file(name) or tree.alias_target(name) for tree in self.trees)

    def _completed(self, word: str) -> str | None:
        package, version, _ = PackageId.of(word)
        if not package.strip("."):
            return None
        versions = list(dict.fromkeys(module for tree in self.trees for module in tree.modules(package)))
        if version not in ("", DEFAULT):
            # As with Lmod, zlib/1.2 will do for zlib/1.2.13-GCCcore-12.2.0.
            return _only(word, [module for module in versions if module.startswith((f"{word}-", f"{word}."))])
        for default in (tree.marked_default(f"{package}/{DEFAULT}") for tree in self.trees):
            if default and self._exists(default):
                return default
        versions = [module for module in versions if any(tree.file(module) for tree in self.trees)] or versions
        return _only(package, [module for module in versions if not PackageId.of(module).hidden] or versions)

    def _of_recipe(self, word: str) -> str:
        if not os.path.isfile(word):
            stem = Path(word).name.removesuffix(".eb")
            dashes = [at for at, letter in enumerate(stem) if letter == "-"]
            spellings = (f"{stem[:at]}/{dot}{stem[at + 1 :]}" for dot in ("", ".") for at in dashes)
            if module := next(filter(self._exists, spellings), None):
                return module

        module = index_for(self._settings, lenient=True).load(word).module
        if found := next(filter(self._exists, (module, hidden_name(module))), None):
            return found
        hint = f"`stoker build {word}` installs it"
        raise InputError(f"{module} is not installed in {self._settings.prefix}", hint=hint)

    def _not_installed(self, name: str) -> InputError:
        modules = [module for tree in self.trees for module in tree.modules()]
        candidates = modules if "/" in name else {PackageId.of(module).name for module in modules}
        hint = did_you_mean(name, candidates) or "`stoker list` shows what is; --prefix names another prefix"
        return InputError(f"{name} is not installed in {self._settings.prefix}", hint=hint)


def _only(word: str, modules: list[str]) -> str | None:
    if len(modules) > 1:
        raise InputError(f"{word} could mean {' or '.join(modules)}", hint="name one of them in full")
    return modules[0] if modules else None
