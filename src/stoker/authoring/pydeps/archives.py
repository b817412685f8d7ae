"""What a wheel or a source archive says about itself. None of its code is run, and nothing is unpacked."""

import re
import tomllib
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct
from packaging.metadata import parse_email

from stoker.errors import StokerError
from stoker.sources import peek
from stoker.system.text import decode

_TELLING = re.compile(r"[^/]+/(METADATA|PKG-INFO|pyproject\.toml|(.*/)?[^/]+\.egg-info/(requires|top_level)\.txt)")
_NO_MODULES = {"tests", "test", "testing", "docs", "doc", "examples", "benchmarks", "setup", "conftest", "tools"}
_PLAIN_BUILD = ("setuptools", "wheel")


class Metadata(Struct, frozen=True):
    requires: tuple[str, ...] = ()
    requires_python: str | None = None
    extras: tuple[str, ...] = ()
    is_complete: bool = True  # if not, only running its setup.py would tell what it requires


class Contents(Struct, frozen=True):
    metadata: Metadata
    build_requires: tuple[str, ...]
    modules: frozenset[str]


def parse_metadata(text: bytes, *, is_wheel: bool) -> Metadata:
    fields = parse_email(text)[0]
    requires = tuple(fields.get("requires_dist", ()))
    is_old = fields.get("metadata_version", "1.0") in ("1.0", "1.1", "1.2", "2.0", "2.1")
    is_open = is_old or "requires-dist" in map(str.lower, fields.get("dynamic", ()))
    extras = tuple(fields.get("provides_extra", ()))
    is_complete = "name" in fields and (is_wheel or bool(requires) or not is_open)
    return Metadata(requires, fields.get("requires_python"), extras, is_complete)


def read_archive(path: Path) -> Contents:
    try:
        members = dict(peek.members(path, _TELLING))
    except peek.UNREADABLE as error:
        raise StokerError(f"can't read {path.name}: {error}") from None
    texts = {name.rpartition("/")[2]: text for name, text in _outermost_last(members) if text is not None}
    if path.suffix == ".whl":
        installed = [re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", name) for name in members]
        return Contents(parse_metadata(texts.get("METADATA", b""), is_wheel=True), (), _modules(installed))
    metadata = parse_metadata(texts.get("PKG-INFO", b""), is_wheel=False)
    if not metadata.is_complete and any(".egg-info/" in name for name in members):  # setuptools omits an empty list
        requires = tuple(_egg_requirements(decode(texts.get("requires.txt", b""))))
        metadata = Metadata(requires, metadata.requires_python, metadata.extras)
    names = [re.sub(r"^[^/]+/((src|lib|python)/)?", "", name) for name in members]
    names = [f"{name}.py" for name in decode(texts.get("top_level.txt", b"")).split()] or names
    return Contents(metadata, _build_requirements(texts.get("pyproject.toml", b"")), _modules(names))


def _outermost_last(members: dict[str, bytes | None]) -> list[tuple[str, bytes | None]]:
    """Deeper files of the same name belong to bundled code and test data."""
    return sorted(members.items(), key=lambda member: -member[0].count("/"))


def _egg_requirements(text: str) -> Iterator[str]:
    """Sections are headed [extra], [:marker] or [extra:marker]."""
    marker = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, condition = line.strip("[]").partition(":")
            marker = " and ".join(filter(None, (condition and f"({condition})", extra and f'extra == "{extra}"')))
        else:
            yield f"{line} ; {marker}" if marker else line


def _build_requirements(pyproject: bytes) -> tuple[str, ...]:
    try:
        return tuple(map(str, tomllib.loads(decode(pyproject))["build-system"]["requires"]))
    except (ValueError, KeyError, TypeError, RecursionError):
        return _PLAIN_BUILD


def _modules(names: list[str]) -> frozenset[str]:
    """The outermost packages, and the modules beside them."""
    packages = {name.removesuffix("/__init__.py") for name in names if name.endswith("/__init__.py")}
    outermost = [name for name in packages if not any(str(folder) in packages for folder in Path(name).parents)]
    single = [name.partition(".")[0] for name in names if "/" not in name and name.endswith((".py", ".so"))]
    found = (name.split("/") for name in (*outermost, *single))
    return frozenset(".".join(p) for p in found if p[0] not in _NO_MODULES and all(map(str.isidentifier, p)))


def import_name(name: str, modules: frozenset[str]) -> str | None:
    """None where the recipe format's default is right, or nothing better is known."""
    default = name.lower().replace("-", "_")
    if not modules or any(f"{module}.".startswith(f"{default}.") for module in modules):
        return None
    return max(sorted(modules), key=lambda module: SequenceMatcher(None, default, module.lower()).ratio())
