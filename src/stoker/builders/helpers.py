"""Small things that most builders need: words for commands, versions, and questions about files."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from stoker.actions import Action, Actions, Asking, ChangeDir, Find, MakeDir, Remove, SetEnv
from stoker.builders.context import BuildContext, Loaded
from stoker.errors import StokerError
from stoker.versions import version_key

HEADERS = "CPP_HEADERS"
"""The recipe format's name for whichever variables lead to header files."""

Kind = Literal["any", "file", "dir", "filled-dir"]

WITH_LIBRARIES = "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-$LIBRARY_PATH}"
"""Goes before a program that a check has just linked: it has no RPATH, and a site's modules may leave out this path."""


def words(*parts: object) -> str:
    """A command from shell fragments, leaving out the empty ones."""
    return " ".join(text for part in parts if part and (text := _fragment(part).strip(" ")))


def _fragment(part: object) -> str:
    if isinstance(part, list | tuple):
        return words(*part)
    if isinstance(part, Action | Iterator | Mapping | Loaded):
        raise StokerError(f"the builder gives {part!r:.80}, which can't be a word of a command")
    return str(part)


def quoted(value: object) -> str:
    """One word for the shell, whatever a path or a text holds."""
    return shlex.quote(str(value))


def as_list(value: Any) -> list[Any]:
    """Many parameters take one item or several."""
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def at_least(version: str, oldest: str) -> bool:
    """In the one order of versions: 1.10 is at least 1.9, and 2.0rc1 is not yet 2.0."""
    return version_key(version.removeprefix("v")) >= version_key(oldest)


def leading(version: str, count: int) -> str:
    """The first numbers of a version, as file names have them: 3.11 of 3.11.2."""
    return ".".join(re.findall(r"\d+", version)[:count])


def exists(path: Path, kind: Kind = "any", *, guess: bool = False) -> Asking[bool]:
    """Whether the path is there. A dry run answers with the guess."""
    return bool((yield Find(glob.escape(path.name), path.parent, kind, (path,) if guess else ())))


def matches(pattern: str, root: Path, kind: Kind = "any", *, guess: bool = False) -> Asking[list[Path]]:
    """What a recipe's glob pattern matches. It may be absolute, or empty for `root`. The guess is the pattern."""
    whole = Path(os.path.normpath(root / pattern))
    if whole == root:
        return [root] if (yield from exists(root, kind, guess=guess)) else []
    start = root if whole.is_relative_to(root) else Path("/")
    return list((yield Find(str(whole.relative_to(start)), start, kind, (whole,) if guess else ())))


def only_match(pattern: str, root: Path, kind: Kind = "any") -> Asking[Path]:
    """The one path that a pattern stands for, such as an installer's. A dry run answers with the pattern."""
    found = yield from matches(pattern, root, kind, guess=True)
    if len(found) != 1:
        names = ", ".join(str(path.relative_to(root)) for path in found)
        raise StokerError(f"one {pattern} was expected in {root}, but there {f'are {names}' if found else 'is none'}")
    return found[0]


def subfolder(top: Path, relative: str) -> Asking[Path | None]:
    """The folder that a recipe means, if there is one. Recipes often name the unpacked folder itself."""
    folder = Path(os.path.normpath(top / relative))
    names_top = not os.path.isabs(relative) and str(top).endswith(relative.rstrip("/"))
    if (yield from exists(folder, "dir", guess=not names_top)):
        return folder
    return top if names_top else None


def enter_folder(folder: Path, *, fresh: bool) -> Actions:
    if fresh:  # an earlier component may have left its own there
        yield ChangeDir(folder.parent)
        yield Remove(folder)
    yield MakeDir(folder)
    yield ChangeDir(folder)


def restore_environment(now: Mapping[str, str], wanted: Mapping[str, str]) -> Actions:
    if changes := {name: wanted.get(name) for name in {**now, **wanted} if now.get(name) != wanted.get(name)}:
        yield SetEnv(changes)


def wrapper_dir(context: BuildContext) -> Path:
    return context.scratch_dir / "rpath-wrappers"
