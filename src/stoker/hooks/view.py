"""The base of the objects that hooks get. What one of them lacks is never taken for absent in EasyBuild too."""

from collections.abc import Container
from typing import Any, ClassVar

from stoker.site.interface.errors import not_offered


class View:
    """A hook may keep notes in attributes of its own. `own` has their names, and `notes` their values."""

    _called: ClassVar[str]  # by hooks, usually
    _easybuilds: ClassVar[frozenset[str]] = frozenset()  # attributes that EasyBuild acts on, and so are no notes
    _absent: ClassVar[frozenset[str]] = frozenset()  # in EasyBuild too; hooks ask for them to tell its versions apart

    def __init__(self, own: Container[str] = (), notes: dict[str, Any] | None = None) -> None:
        self._own = own
        self._notes = {} if notes is None else notes

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and name in self._notes:
            return self._notes[name]
        if name.startswith("__") or name in self._absent or self._is_note(name):
            raise AttributeError(f"{self._called} has no attribute {name!r}")
        raise not_offered(f"{self._called}.{name}")

    def __setattr__(self, name: str, value: Any) -> None:
        settable = getattr(getattr(type(self), name, None), "fset", None)
        if settable or (name.startswith("_") and name in _fields(type(self))):
            super().__setattr__(name, value)
        elif self._is_note(name):
            self._notes[name] = value
        else:
            raise not_offered(f"setting {self._called}.{name}")

    def __delattr__(self, name: str) -> None:
        getattr(self, name)
        if self._notes.pop(name, self) is self:
            raise not_offered(f"deleting {self._called}.{name}")

    def _is_note(self, name: str) -> bool:
        return name in self._own and name not in self._easybuilds and not hasattr(type(self), name)


class Facts(dict[str, Any]):
    """A dict of EasyBuild's, which would hold more, and might act on a change."""

    def __missing__(self, key: object) -> Any:
        raise not_offered(f"entry {key!r} here")

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or bool(self.__missing__(key))

    def __setitem__(self, key: str, value: Any) -> None:
        if str(self[key]) != str(value):
            raise not_offered(f"changing of the entry {key!r}")

    def get(self, key: str, default: Any = None) -> Any:
        return self[key]


def _fields(kind: type[View]) -> set[str]:
    """The private attributes that the constructors set."""
    constructors = (vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base))
    return {name for constructor in constructors for name in constructor.__code__.co_names}
