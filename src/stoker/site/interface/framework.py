"""Constants of recipes, toolchains and easyblocks, as far as a hook asks about them."""

import copy
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from stoker.errors import StokerError
from stoker.recipe.language.constants import FIXED, FROM_HOST, architecture
from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.session import current

SYSTEM_TOOLCHAIN_NAME = "system"
OPTARCH_GENERIC = "GENERIC"
EXTERNAL_MODULE_MARKER = "EXTERNAL_MODULE"

_FIXED = {name: FIXED[name] for name in FIXED if name.startswith(("OS_PKG_", "SYSTEM", "EXTERNAL_", "MODULE_LOAD_"))}
_VALUES = {**copy.deepcopy(_FIXED), **{name: ask() for name, ask in FROM_HOST.items()}, "ARCH": architecture()}
EASYCONFIG_CONSTANTS = {name: (value, name) for name, value in _VALUES.items()}  # each with a description


def is_system_toolchain(tc_name: str) -> bool:
    return tc_name == SYSTEM_TOOLCHAIN_NAME


def get_toolchain_hierarchy(parent_toolchain: Mapping[str, str]) -> list[dict[str, str]]:
    if (hierarchy := current().hierarchy) is None:
        raise not_offered("get_toolchain_hierarchy at this point")
    try:
        levels = hierarchy(parent_toolchain["name"], parent_toolchain["version"])
    except StokerError as error:
        raise EasyBuildError(error.cause) from error
    return [{"name": name, "version": version} for name, version in levels]


def letter_dir_for(name: str) -> str:
    letter = name.lower()[0]
    return letter if letter == "*" or "a" <= letter <= "z" else "0"


def nub(list_: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(list_))


def flatten(lst: Iterable[Iterable[Any]]) -> list[Any]:
    return [item for inner in lst for item in inner]


class _EasyblockClass(type):
    """An easyblock's class serves `isinstance` alone."""

    def __instancecheck__(cls, instance: object) -> bool:
        try:
            names = object.__getattribute__(instance, "easyblock_names")  # passes by a refusing `__getattr__`
        except AttributeError:
            return False
        return cls.__name__ == "EasyBlock" or cls.__name__ in names

    def __subclasscheck__(cls, subclass: type) -> bool:
        raise not_offered(f"issubclass with {cls.__name__}")

    def __call__(cls, *_: object, **__: object) -> Any:
        raise not_offered(f"{cls.__name__}()")

    def __getattr__(cls, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else not_offered(f"{cls.__name__}.{name}")

    def __setattr__(cls, name: str, value: object) -> None:
        raise not_offered(f"{cls.__name__}.{name}")


@cache
def easyblock_class(name: str) -> type:
    return _EasyblockClass(name, (), {})
