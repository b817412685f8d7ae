"""What a recipe may ask of the module `os`. It can look at variables and paths, and change nothing."""

import os
import re
from collections.abc import Callable
from typing import Any

from stoker.errors import did_you_mean
from stoker.recipe.language.limits import Budget, RefusedError

ONLY_OS = "a recipe is data: it can import only os, for os.environ, os.getenv and os.path"
OF_TEXT = ("basename", "dirname", "isabs", "join", "normpath", "split", "splitext")
OF_FILES = ("abspath", "exists", "expanduser", "isdir", "isfile", "islink", "lexists", "realpath", "relpath")


class Library:
    """A module as a value of a recipe. Only the members that it is given can be reached."""

    def __init__(self, name: str, members: dict[str, Any]) -> None:
        self._name = name
        self._members = members

    def __repr__(self) -> str:
        return self._name

    def member(self, name: str) -> Any:
        if name not in self._members:
            hint = did_you_mean(name[:100], self._members) or ONLY_OS
            raise RefusedError(f"a recipe can't use `{self._name}.{name:.60}`", hint)
        return self._members[name]


class Environ(Library):
    def __init__(self, get: Callable[..., Any]) -> None:
        super().__init__("os.environ", {"get": get, "copy": lambda: self})
        self._get = get

    def __contains__(self, name: str) -> bool:
        return self._get(name) is not None

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise UnsetVariableError(name)
        return self._get(name)

    def __delitem__(self, name: str) -> None:
        self[name] = None

    def __setitem__(self, name: str, value: Any) -> None:
        raise RefusedError("a recipe can't change os.environ", "set the variable in preconfigopts and prebuildopts")


class UnsetVariableError(KeyError):
    pass


class LibraryFunction:
    def __init__(self, name: str, function: Callable[..., Any], budget: Budget) -> None:
        self._name = name
        self._function = function
        self._budget = budget

    def __repr__(self) -> str:
        return self._name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self._budget.step(10)
        self._budget.visit((arguments, keywords))
        result = self._function(*arguments, **keywords)
        self._budget.copy(result)
        return result


class Outside:
    """It notes what one recipe has looked at."""

    def __init__(self, budget: Budget) -> None:
        self.variables: set[str] = set()
        self.saw_files = False
        self._budget = budget

    def module(self, name: str) -> Library:
        if name not in ("os", "os.path"):
            raise RefusedError(f"a recipe can't use `import {name:.60}`", ONLY_OS)
        functions = {name: getattr(os.path, name) for name in OF_TEXT}
        functions |= {name: self._noting_files(getattr(os.path, name)) for name in OF_FILES}
        functions["expandvars"] = self._expandvars
        members = {name: LibraryFunction(f"os.path.{name}", each, self._budget) for name, each in functions.items()}
        path = Library("os.path", {**members, "sep": "/", "pathsep": ":"})
        if name == "os.path":
            return path
        getenv = LibraryFunction("os.getenv", self._getenv, self._budget)
        getcwd = LibraryFunction("os.getcwd", self._noting_files(os.getcwd), self._budget)
        signs = {"sep": "/", "pathsep": ":", "linesep": "\n"}
        return Library("os", {"path": path, "environ": Environ(getenv), "getenv": getenv, "getcwd": getcwd, **signs})

    def _getenv(self, key: str, default: Any = None) -> Any:
        if not isinstance(key, str):
            raise RefusedError("a recipe can only ask for a variable by its name", "write os.getenv('NAME')")
        self.variables.add(key)
        return os.environ.get(key, default)

    def _expandvars(self, path: str) -> str:
        def value(found: re.Match[str]) -> str:
            text: str = self._getenv(found[1] or found[2], found[0])
            self._budget.copy(text)
            return text

        return re.sub(r"(?a)\$(?:(\w+)|\{([^}$]+)\})", value, path)

    def _noting_files(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def noting(*arguments: Any, **keywords: Any) -> Any:
            self.saw_files = True
            return function(*arguments, **keywords)

        return noting
