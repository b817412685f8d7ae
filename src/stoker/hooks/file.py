"""A site's hooks file, loaded into this process."""

import ast
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from stoker.errors import InputError, StokerError, did_you_mean
from stoker.hooks import names
from stoker.hooks.reading import leaves_state, nodes_in, own_attributes
from stoker.hooks.variables import VariableUse, watching
from stoker.site.interface import importer
from stoker.site.interface.errors import EasyBuildError, place_of
from stoker.site.interface.session import SiteSession

Globals = dict[str, str]
"""The `repr` of variables, each under `module:name`."""

_imported: set[str] = set()  # the site's modules


class HookError(StokerError):
    """A hook refused to go on, or has a fault."""


class HooksFile:
    """Its methods raise UnofferedUse where the site's code asks for more than stoker has."""

    def __init__(self, path: Path, session: SiteSession) -> None:
        self.path = path
        self._use = VariableUse()
        self._files: set[str | None] = set()
        if not path.is_file():
            raise InputError("there is no such hooks file", file=path, hint="see --hooks")
        while _imported:  # so that each load begins alike, also in a forked process
            sys.modules.pop(_imported.pop(), None)
        before = set(sys.modules)
        with self._running("loading the hooks", session):
            module = importer.load(path)
        new = {name: sys.modules[name] for name in sys.modules.keys() - before if _is_the_sites(sys.modules[name])}
        _imported.update(new)
        self._modules = {name: each for name, each in new.items() if each is not module} | {"": module}
        self._files = {each.__file__ for each in self._modules.values()}
        self.hooks: dict[str, Callable[..., Any]] = {
            name: value for name, value in vars(module).items() if name.endswith("_hook") and callable(value)
        }
        for name in sorted(self.hooks.keys() - names.KNOWN):
            hint = did_you_mean(name, names.KNOWN) or "give a helper a name that does not end in _hook"
            raise InputError(f"there is no hook {name}", file=path, line=self.line_of(name), hint=hint)

    def call(self, name: str, session: SiteSession, *arguments: Any, **keywords: Any) -> Any:
        if name not in self.hooks:
            return None
        with self._running(name, session):
            return self.hooks[name](*arguments, **keywords)

    def variables_used(self) -> VariableUse:
        """Since this was last asked. Only spelled names count as written, or restoring a copy would write all."""
        use, self._use = self._use, VariableUse()
        if use.written:
            spelled = {node.value for node in nodes_in(self.tree) if isinstance(node, ast.Constant)}
            use.written = {name for name in use.written if name in spelled and not name.endswith("PATH")}
        return use

    def line_of(self, name: str) -> int | None:
        code = getattr(self.hooks.get(name), "__code__", None)
        return code.co_firstlineno if code and Path(code.co_filename).name == self.path.name else None

    @cached_property
    def tree(self) -> ast.Module:
        """With the site's modules that it imports, as if they were one file."""
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(Path(each.__file__ or self.path).read_bytes()) for each in self._modules.values()]
        return ast.Module([statement for tree in trees for statement in tree.body], [])

    @cached_property
    def own_attributes(self) -> frozenset[str]:
        return frozenset(own_attributes(self.tree))

    def may_leave_state(self, name: str) -> bool:
        """Whether later hooks may find something of this one."""
        is_plain = any(isinstance(each, ast.FunctionDef) and each.name == name for each in self.tree.body)
        return name in self.hooks and (len(self._modules) > 1 or not is_plain or leaves_state(self.tree, name))

    def values(self) -> dict[str, Any]:
        """Its variables, each under `module:name`. Those of a class of its own are a dict."""
        found: dict[str, Any] = {}
        for module, loaded in self._modules.items():
            classes = {
                name: _data_in(value)
                for name, value in vars(loaded).items()
                if type(value) is type and value.__module__ == loaded.__name__ and not issubclass(value, tuple)
            }
            found |= {f"{module}:{name}": value for name, value in (_data_in(loaded) | classes).items()}
        return found

    def globals(self) -> Globals:
        """Of an object, its attributes count, so that a change shows. It then is no literal."""
        return {
            place: f"<{value!r} {vars(value)!r}>" if hasattr(value, "__dict__") else repr(value)
            for place, value in self.values().items()
        }

    def restore(self, values: Globals) -> None:
        self.put({place: ast.literal_eval(text) for place, text in values.items()})

    def put(self, values: dict[str, Any]) -> None:
        """A list, set or dict stays the same object, as other names may lead to it."""
        for place, value in values.items():
            module, _, name = place.partition(":")
            scope = vars(self._modules[module])
            old: Any = scope.get(name)
            if isinstance(old, type):
                for attribute, each in value.items():
                    setattr(old, attribute, each)
            elif type(old) is type(value) and isinstance(value, list | set | dict):
                old.clear()
                (old.extend if isinstance(value, list) else old.update)(value)
            else:
                scope[name] = value

    @property
    def paths(self) -> set[str | None]:
        """Its own, and those of the site's modules that it imports."""
        return self._files

    @contextmanager
    def _running(self, what: str, session: SiteSession) -> Iterator[None]:
        with importer.serving(session), watching(self._use, self._files):
            try:
                yield
            except StokerError:
                raise
            except (Exception, SystemExit) as error:
                file, line = (error.filename, error.lineno) if isinstance(error, SyntaxError) else place_of(error)
                said = error.msg if isinstance(error, EasyBuildError) else f"{type(error).__name__}: {error}"
                raise HookError(f"{what} failed: {said}", file=file or self.path, line=line) from error


def changes(before: dict[str, str], after: dict[str, str]) -> dict[str, str | None]:
    """None stands for what is gone."""
    return {name: after.get(name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)}


def is_literal(text: str | None) -> bool:
    with suppress(ValueError, SyntaxError, TypeError):
        ast.literal_eval(text or "")
        return True
    return False


def _data_in(owner: object) -> dict[str, Any]:
    named = ((name, value) for name, value in vars(owner).items() if not name.startswith("__"))
    code = (type(sys), property, classmethod)
    return {
        name: value for name, value in named if not (callable(value) or isinstance(value, code) or _is_foreign(value))
    }


def _is_foreign(value: object) -> bool:
    """Such as the environment or a logger, which are nobody's notes."""
    return type(value).__module__.partition(".")[0] in ("os", "logging", "stoker", "easybuild")


def _is_the_sites(module: object) -> bool:
    file = getattr(module, "__file__", None) or ""
    libraries = (f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", str(Path(__file__).parents[1]))
    return file.endswith(".py") and not file.startswith(libraries) and "-packages/" not in file
