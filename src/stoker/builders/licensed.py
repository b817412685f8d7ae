"""Software that must be told of a site's licence, by the recipe or by a variable."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from stoker.actions import Actions, Asking
from stoker.builders.base import Builder
from stoker.builders.helpers import as_list, exists
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

_EXAMPLE_SERVER = "license.example.com"


class LicenceSetting(NamedTuple):
    variables: tuple[str, ...]  # where the recipe is silent, the first of them that is set
    default: str | None = None  # None: the build can't do without it


def server_setting(variable: str) -> LicenceSetting:
    """The installer wants a server's name, and takes any."""
    return LicenceSetting((variable,), _EXAMPLE_SERVER)


class Licensed(Builder):
    licence: ClassVar[Mapping[str, LicenceSetting]] = {}
    """By the recipe's parameter."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.licence_variables = tuple(name for setting in cls.licence.values() for name in setting.variables)

    @classmethod
    def cautions(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        given = {**recipe.package.parameters, **part.parameters}
        found = [f"{part.name} needs a licence: {hint}" for hint in cls._lacking(given, os.environ)]
        server = cls.licence.get("license_server")
        if (
            server
            and not given.get("license_file")
            and cls._value("license_server", given, os.environ) == _EXAMPLE_SERVER
        ):
            found.append(f"{part.name} will ask {_EXAMPLE_SERVER} for its licence: {cls._hint('license_server')}")
        return (*super().cautions(recipe, part, settings), *found)

    @classmethod
    def cautions_vary(cls, recipe: Recipe, part: Part) -> bool:
        return True

    @classmethod
    def _value(cls, name: str, parameters: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        """Public recipes name an example's server, which must not hide the site's."""
        setting, written = cls.licence[name], ",".join(map(str, as_list(parameters.get(name))))
        values = (written != _EXAMPLE_SERVER and written, *(env.get(each, "").strip() for each in setting.variables))
        return next((value for value in values if value), written or setting.default)

    @classmethod
    def _lacking(cls, parameters: Mapping[str, Any], env: Mapping[str, str]) -> Iterator[str]:
        return (cls._hint(name) for name in cls.licence if cls._value(name, parameters, env) is None)

    @classmethod
    def _hint(cls, name: str) -> str:
        return " or ".join(
            [f"set {name} in the recipe", *(f"export {each}" for each in cls.licence[name].variables[:1])]
        )

    def licence_setting(self, name: str) -> str:
        """A list comes with commas. In a dry run, what is lacking is its name in capitals."""
        value = self._value(name, {name: self.option(name)}, self.env)
        if value is None and not self.context.dry_run:
            raise self.error(f"{self.name} needs a licence", name, self._hint(name))
        return name.upper() if value is None else value

    def licence_file(self, name: str = "") -> Asking[Path]:
        """A relative path starts at the recipe's folder, since a build has no other folder of the user's."""
        path = Path(self.recipe.path).parent / os.path.expanduser(name or self.licence_setting("license_file"))
        if not (yield from exists(path, "file", guess=True)):
            raise self.error(f"there is no licence file {path}", "license_file", self._hint("license_file"))
        return path

    def check_licence(self) -> Actions:
        """Before gigabytes are unpacked."""
        for name in self.licence:
            if self.licence_setting(name) and name == "license_file":
                yield from self.licence_file()

    def unpack(self) -> Actions:
        yield from self.check_licence()
        yield from super().unpack()
