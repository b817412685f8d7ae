"""Makes `import easybuild` give stoker's own names while a site's code runs, and at no other time."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from stoker.site.interface import errors, lending, names, session
from stoker.site.interface.errors import NotOffered, UnofferedUse, not_offered
from stoker.site.interface.names import offer
from stoker.site.interface.rehearsal import CHANGING, is_rehearsal, unless_rehearsing
from stoker.site.interface.session import SiteSession

__all__ = ["load", "offer", "serving"]


class _OfferedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        whole = f"{self.__name__}.{name}"
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        try:
            value = names.look_up(self.__name__, name)
        except KeyError:
            if names.has_module(whole):
                return _module(whole)
            from stoker.site.interface.stand_in import is_plain_import, stand_in

            if name == "__all__" or not is_plain_import():
                raise not_offered(whole.replace("__all__", "*")) from None
            return stand_in(whole)
        if isinstance(value, list | dict):
            return lending.lend(whole, value)
        self.__dict__[name] = _minding_arguments(value, name) if isinstance(value, FunctionType) else value
        return self.__dict__[name]

    def __setattr__(self, name: str, value: object) -> None:
        """A replaced function would change what EasyBuild does, but nothing in stoker."""
        if not (name.startswith("__") or isinstance(value, _OfferedModule)):
            raise not_offered(f"{self.__name__}.{name} for replacing")
        super().__setattr__(name, value)


def _minding_arguments(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> Any:
        if name in CHANGING.split() and is_rehearsal():
            return unless_rehearsing(function, *args, **kwargs)
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # the function was entered
                raise
            raise not_offered(f"{name} with these arguments: {error}") from None

    return call


_modules: dict[str, ModuleType] = {}


def _module(name: str) -> ModuleType:
    if name not in _modules:
        _modules[name] = _OfferedModule(name)
        _modules[name].__path__ = []
    return _modules[name]


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "easybuild":
            return None
        if not names.has_module(name):
            from stoker.site.interface.stand_in import is_plain_import

            if not is_plain_import():
                raise not_offered(name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        return None


@contextmanager
def _importable() -> Iterator[None]:
    others = _take_out_modules()  # a program that uses stoker may have imported the real one
    sys.meta_path.insert(0, importer := _Importer())
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # not into the site's folders
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.meta_path.remove(importer)
        _take_out_modules()
        sys.modules.update(others)


def _take_out_modules() -> dict[str, ModuleType]:
    if "easybuild" not in sys.modules:
        return {}
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "easybuild"}


@contextmanager
def serving(served: SiteSession) -> Iterator[None]:
    """Goes around each call of a site's code. Raises UnofferedUse after any such use, whatever the code made of it."""
    earlier = len(errors.raised)
    session.active.append(served)
    try:
        with _importable():
            try:
                yield
            finally:
                lending.note_changes()
    except (Exception, NotOffered, SystemExit):
        if len(errors.raised) == earlier:
            raise
    finally:
        session.active.pop()
        uses = errors.raised[earlier:]
        if not session.active:  # else the code around this call must not hide them either
            errors.raised.clear()
    if uses:
        raise UnofferedUse(uses[0].what, *uses[0].place)


def load(path: Path) -> ModuleType:
    """Runs a site's file. Call it inside `serving`."""
    module = ModuleType(f"site_file_{path.stem}")
    module.__file__ = str(path)
    with warnings.catch_warnings(action="ignore"):
        code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    sys.modules[module.__name__] = module  # dataclasses and pickle look it up
    exec(code, module.__dict__)
    return module
