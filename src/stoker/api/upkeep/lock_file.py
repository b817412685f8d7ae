"""The lock file: JSON with each line of each recipe and patch on a line of its own, so that a diff can be read."""

import base64
import binascii
import json
import posixpath
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stoker.errors import InputError
from stoker.naming import PackageId
from stoker.store.formats import refuse_newer
from stoker.system.text import read_text

LOCK_FORMAT = 1
KIND = "stoker lock"
MAX_LOCK_BYTES = 256 << 20
MAX_STEPS_UP = 8  # from a recipe to a file that it names
REMAKE = "get it back from version control, or change the recipes and run `stoker lock` again"


class LockedRun(Struct, frozen=True, forbid_unknown_fields=True):
    """Recipes that are built with the same options."""

    requested: list[str]
    options: dict[str, bool | str | list[str]]
    site_files: dict[str, dict[str, str]]  # by option and file name: the SHA-256 of hooks and their kin
    needs: dict[str, list[str]]  # of each module in the graph


class LockedPackage(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    recipe: str  # among `files`
    sources: dict[str, str] = {}  # what each must be; only those without a checksum in the recipe need this
    meaning: str = ""  # a digest, for a recipe that reads variables or files
    files: dict[str, list[str]] = {}  # by their paths from the recipe
    binary_files: dict[str, list[str]] = {}  # in Base64

    def contents(self) -> dict[str, bytes]:
        texts = {name: "\n".join(lines).encode(errors="surrogateescape") for name, lines in self.files.items()}
        return texts | {
            name: base64.b64decode("".join(lines), validate=True) for name, lines in self.binary_files.items()
        }


class StackLock(Struct, frozen=True, forbid_unknown_fields=True):
    runs: list[LockedRun]
    packages: dict[str, LockedPackage]


def locked_package(recipe: str, contents: dict[str, bytes], sources: dict[str, str], meaning: str) -> LockedPackage:
    names = sorted(contents, key=lambda name: (name != recipe, name))
    binary = {name: base64.encodebytes(contents[name]).decode().split() for name in names if b"\0" in contents[name]}
    texts = {name: contents[name].decode(errors="surrogateescape").split("\n") for name in names if name not in binary}
    return LockedPackage(recipe, dict(sorted(sources.items())), meaning, texts, binary)


def steps_up(name: str) -> int | None:
    """How far above its recipe a file lies. None if it can't be written below another folder."""
    parts = posixpath.normpath(name).split("/")
    steps = parts.count("..")
    is_plain = name.isprintable() and parts[0] not in ("", ".") and parts[-1] != ".."
    return steps if is_plain and steps <= MAX_STEPS_UP and all(len(part.encode()) < 240 for part in parts) else None


def lock_text(lock: StackLock) -> bytes:
    body = msgspec.to_builtins(lock)
    document = {"kind": KIND, "format": LOCK_FORMAT, **body, "sha256": _digest(body)}
    return json.dumps(document, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def looks_like_a_lock(file: Path) -> bool:
    from stoker.system.text import decode

    with open(file, "rb") as opened:
        start = decode(opened.read(4096))
    return f'"{KIND}"' in start or file.suffix == ".lock"


def read_lock(file: Path) -> StackLock:
    return parse_lock(read_text(file, "the lock file", MAX_LOCK_BYTES), file)


def parse_lock(text: str, file: Path) -> StackLock:
    document = _document(text, file)
    del document["kind"]
    if type(found := document.pop("format", None)) is not int or found < 1:
        raise _damaged("it has no format number", file)
    refuse_newer(found, LOCK_FORMAT, file)
    if document.pop("sha256", None) != _digest(document):
        raise InputError(
            "this lock file was edited or damaged: its sha256 does not fit its contents", file=file, hint=REMAKE
        )
    try:
        lock = msgspec.convert(document, StackLock)
        for module, package in lock.packages.items():
            _check(module, package)
    except (ValueError, binascii.Error, msgspec.ValidationError) as error:
        raise _damaged(str(error), file) from None
    for run in lock.runs:
        for module in {*run.requested, *run.needs} - lock.packages.keys() | set(run.requested) - run.needs.keys():
            raise _damaged(f"it lacks {module!r:.80}", file)
    return lock


def _document(text: str, file: Path) -> dict[str, Any]:
    try:
        document = json.loads(text, object_pairs_hook=_without_twins)
    except json.JSONDecodeError as error:
        if conflict := re.search(r"(?m)^(<{7}|={7}|>{7})", text):
            raise _damaged(
                "it holds a conflict from a merge", file, text.count("\n", 0, conflict.start()) + 1
            ) from None
        if KIND in text[:4096]:
            raise _damaged(
                "it is cut short" if '"sha256"' not in text[-200:] else error.msg, file, error.lineno
            ) from None
        document = None
    except (ValueError, RecursionError) as error:
        raise _damaged(str(error), file) from None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(
            "this is no lock file of stoker's, or it is damaged", file=file, hint="`stoker lock` writes one"
        )
    return document


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Or else a reviewer could be shown one text, and the build be given another."""
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice")
    return table


def _check(module: str, package: LockedPackage) -> None:
    if not (PackageId.of(module).is_plain and steps_up(module.replace("/", "@")) == 0):
        raise ValueError(f"{module!r:.80} is not the name of a module")
    contents = package.contents()
    if package.recipe not in contents or "/" in package.recipe or not package.recipe.endswith(".eb"):
        raise ValueError(f"it lacks the recipe of {module}")
    paths = set(map(posixpath.normpath, contents))
    for name in contents:
        if steps_up(name) is None or any(other.startswith(f"{posixpath.normpath(name)}/") for other in paths):
            raise ValueError(f"{name!r:.80} can't be the name of a file of {module}")


def _digest(body: object) -> str:
    return sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _damaged(cause: str, file: Path, line: int | None = None) -> InputError:
    return InputError(f"this lock file is damaged: {cause}", file=file, line=line, hint=REMAKE)
