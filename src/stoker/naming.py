"""Which package an install is."""

from typing import NamedTuple, Self

from stoker.errors import InputError


class PackageId(NamedTuple):
    """Its text, NAME/VERSION, stands for the package in plans, manifests and output. A hidden one is NAME/.VERSION."""

    name: str
    version: str  # in full, with toolchain and suffix; empty where only a name was given
    hidden: bool = False

    @classmethod
    def of(cls, text: str) -> Self:
        name, _, version = text.partition("/")
        return cls(name, version.removeprefix("."), version.startswith("."))

    @classmethod
    def checked(cls, text: str) -> Self:
        """For a name and a version that are to be names of files."""
        package = cls.of(text)
        if not package.is_plain:
            raise InputError(f"{text!r} is not the name of a module", hint="write NAME/VERSION, as `stoker list` does")
        return package

    @property
    def is_plain(self) -> bool:
        return all(
            part and part[0] != "." and "/" not in part and "\0" not in part for part in (self.name, self.version)
        )

    @property
    def dotted_version(self) -> str:
        return "." * self.hidden + self.version

    def __str__(self) -> str:
        return f"{self.name}/{self.dotted_version}" if self.version else self.name


def visible_name(module: str) -> str:
    return str(PackageId.of(module)._replace(hidden=False))


def hidden_name(module: str) -> str:
    return str(PackageId.of(module)._replace(hidden=True))
