"""What a site's hook does with files and commands while it runs, as Python's audit events tell."""

import builtins
import io
import os
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from stoker.site.interface.errors import not_offered

Line = tuple[str, int]

_READING = frozenset({"os.listdir", "os.scandir", "os.walk", "glob.glob"})
# For each event that changes a file, the places of the arguments that name one.
_WRITING = {
    "os.mkdir": (0,), "os.symlink": (1,), "os.link": (1,), "os.rename": (0, 1), "os.remove": (0,), "os.chmod": (0,),
    "os.chown": (0,), "os.truncate": (0,), "os.rmdir": (0,),
}  # fmt: skip
_COMMANDS = {"subprocess.Popen": 1, "os.system": 0}
_ASKING = {"socket.gethostname": "the machine's name", "socket.connect": "the network"}
_NOT_THE_HOOKS_DOING = (
    "importlib", "_frozen_importlib", "zipimport", "linecache", "tempfile", "logging", "stoker.site.interface.machine",
    "stoker.recipe.", "stoker.execute.", "stoker.store.", "stoker.lifecycle.",
)  # fmt: skip


@dataclass
class Doings:
    site_files: Container[str | None]
    module_file: str  # which is not in its place before the commit
    draft: str = ""  # that stands in for it
    read: dict[str, Line] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    commands: dict[Line, str] = field(default_factory=dict)
    asked: dict[Line, str] = field(default_factory=dict)


_watched: list[Doings] = []


@contextmanager
def spying(doings: Doings) -> Iterator[None]:
    _listen()
    with ExitStack() as stack:
        for name in ("exists", "lexists", "isfile", "isdir", "is_file", "is_dir"):
            for owner in filter(lambda each: hasattr(each, name), (os.path, Path)):
                stack.enter_context(_wrapped(owner, name, doings, is_a_look=True))
        for owner in (builtins, io) if doings.draft else ():
            stack.enter_context(_wrapped(owner, "open", doings, is_a_look=False))
        _watched.append(doings)
        stack.callback(_watched.pop)
        yield


@contextmanager
def _wrapped(owner: object, name: str, doings: Doings, *, is_a_look: bool) -> Iterator[None]:
    usual: Callable[..., Any] = getattr(owner, name)

    def redirected(*arguments: Any, **keywords: Any) -> Any:
        if arguments and (path := _absolute(arguments[0])):
            if doings.draft and path == doings.module_file:
                return usual(Path(doings.draft), *arguments[1:], **keywords)
            if is_a_look and (line := _line(doings, "stoker.site.interface.commands")):  # it looks for bash
                doings.read.setdefault(path, line)
        return usual(*arguments, **keywords)

    setattr(owner, name, redirected)
    try:
        yield
    finally:
        setattr(owner, name, usual)


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    is_known = event == "open" or event in _READING or event in _WRITING or event in _COMMANDS or event in _ASKING
    if not (_watched and is_known and (line := _line(doings := _watched[-1]))):
        return
    if event in _ASKING:
        doings.asked.setdefault(line, _ASKING[event])
    elif event in _COMMANDS:
        words = arguments[_COMMANDS[event]]
        command = " ".join(map(os.fsdecode, words if isinstance(words, list | tuple) else [words]))
        if doings.module_file in command:
            raise not_offered("module file to commands, as it is put in place at the commit")
        doings.commands.setdefault(line, command)
    elif event in _WRITING or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        paths = {_absolute(arguments[place]) for place in _WRITING.get(event, (0,))}
        if doings.module_file in paths:
            raise not_offered("module file for this change, as it is put in place at the commit")
        doings.written.update(filter(None, paths))
    elif path := _absolute(arguments[0]):
        doings.read.setdefault(path, line)


def _absolute(path: object) -> str:
    return os.path.abspath(os.fsdecode(path)) if isinstance(path, str | bytes | os.PathLike) else ""


def _line(doings: Doings, *unless_through: str) -> Line | None:
    """That of the site's code which led here."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not frame.f_globals.get("__name__", "").startswith(_NOT_THE_HOOKS_DOING + unless_through):
        if frame.f_code.co_filename in doings.site_files:
            return frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    return None
