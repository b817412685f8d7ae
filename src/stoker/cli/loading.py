"""Load modules of a prefix without a module tool, for `stoker run` and `stoker env`."""

import argparse
import os
from pathlib import Path

from stoker.cli.options import read_settings
from stoker.errors import InputError, did_you_mean
from stoker.modules.environment import apply, load_order
from stoker.modules.model import Module
from stoker.modules.modulerc import DEFAULT, read_aliases
from stoker.naming import PackageId, hidden_name
from stoker.store.prefix import Store


def modules_for(names: list[str], arguments: argparse.Namespace) -> list[Module]:
    """The named modules and those that they load, in order."""
    store = Store(read_settings(arguments))

    def lookup(name: str) -> Module:
        if _is_here(name, store):
            return store.module(name)
        if "/" not in name and store.versions(name):
            return Module(name=name, root="", alias_of=_version_of(name, store))
        if not os.environ.get("MODULEPATH"):
            raise _not_installed(name, store)
        from stoker.modules.lmod import external_module

        return external_module(name)

    modules = load_order([_resolve(name, store) for name in names], lookup)
    owners: dict[str, str] = {}
    for module in modules:
        if (other := owners.setdefault(PackageId.of(module.name).name, module.name)) != module.name and module.conflict:
            raise InputError(f"{other} and {module.name} can't be loaded together", hint="choose one toolchain")
    return modules


def environment_with(modules: list[Module]) -> dict[str, str]:
    env = dict(os.environ)
    for module in modules:
        apply(module, env)
    if "MANPATH" in env and not os.environ.get("MANPATH"):
        env["MANPATH"] += ":"  # an empty entry stands for the system's own pages
    return env


def _is_here(name: str, store: Store) -> bool:
    return PackageId.of(name).is_plain and bool(store.module_file(name) or store.alias_target(name))


def _resolve(word: str, store: Store) -> str:
    if word.endswith(".eb"):
        return _of_recipe(word, store)
    if _is_here(word, store):
        return word
    package, version, _ = PackageId.of(word)
    if package.strip(".") and store.versions(package):
        if version in ("", DEFAULT):
            return _version_of(package, store)
        # As with Lmod, zlib/1.2 will do for zlib/1.2.13-GCCcore-12.2.0.
        starts = (f"{word}-", f"{word}.")
        if longer := [module for module in store.versions(package) if module.startswith(starts)]:
            return _only(word, longer)
    raise _not_installed(word, store)


def _version_of(package: str, store: Store) -> str:
    default = read_aliases(store.settings.modules_dir / "all", package).get(f"{package}/{DEFAULT}")
    if default and _is_here(default, store):
        return default
    versions = [module for module in store.versions(package) if store.module_file(module)] or store.versions(package)
    return _only(package, [module for module in versions if not PackageId.of(module).hidden] or versions)


def _only(word: str, modules: list[str]) -> str:
    if len(modules) > 1:
        raise InputError(f"{word} could mean {' or '.join(modules)}", hint="name one of them in full")
    return modules[0]


def _of_recipe(word: str, store: Store) -> str:
    if not os.path.isfile(word):
        stem = Path(word).name.removesuffix(".eb")
        spellings = (f"{stem[:at]}/{dot}{stem[at + 1 :]}" for dot in ("", ".") for at, c in enumerate(stem) if c == "-")
        if module := next((name for name in spellings if _is_here(name, store)), None):
            return module
    from stoker.recipe.collection.index import RecipeIndex

    module = RecipeIndex(store.settings.recipes, store.settings.index_dir).load(word).module
    for name in (module, hidden_name(module)):
        if _is_here(name, store):
            return name
    raise InputError(f"{module} is not installed in {store.settings.prefix}", hint=f"`stoker build {word}` installs it")


def _not_installed(name: str, store: Store) -> InputError:
    modules = store.modules()
    candidates = modules if "/" in name else {PackageId.of(module).name for module in modules}
    hint = did_you_mean(name, candidates) or "`stoker list` shows what is; --prefix names another prefix"
    return InputError(f"{name} is not installed in {store.settings.prefix}", hint=hint)
