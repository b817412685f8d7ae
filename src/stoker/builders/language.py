"""The recipes of Python and Perl build an interpreter, and then extensions with quite other commands."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypedDict

from stoker.builders.base import Builder
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.parameters import ITERATED, Parameter


class Language(ConfigureMake):
    for_extensions: ClassVar[Mapping[str, Any]] = dict.fromkeys(ITERATED, "") | {"runtest": True, "prefix_opt": None}
    """What its extensions get in place of the recipe's own values, which are meant for the interpreter."""


class LoadNames(TypedDict, total=False):
    modulename: str | bool | list[str] | None
    load_name: str | bool | list[str] | None


class LanguagePackage(Builder):
    # `load_names` reads these two.
    load_options = Parameter[LoadNames]({}, name="options", words="a dict whose 'modulename' is one or more names")
    modulename = Parameter[list[str]]([])

    def option(self, name: str) -> Any:
        if isinstance(self.parent, Language) and name not in self.part.parameters:
            return self.parent.for_extensions[name] if name in self.parent.for_extensions else super().option(name)
        return super().option(name)
