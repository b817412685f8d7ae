"""Make an unpacked install work in another prefix.

Text, links and what the loader reads can change to any length. Any other path inside a binary must keep its length,
so a shorter prefix gets leading slashes, and a longer one is refused unless the path is of no consequence.
"""

import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stoker.modules.model import Module
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.cache.entry import Baked, Folders, NotRelocatableError
from stoker.store.cache.mentions import Content, Finder, Mention, is_binary, source_of
from stoker.store.inventory import Item
from stoker.store.links.elf import read_elf
from stoker.system.files import names_in, walk

_LONGEST_SHEBANG = 255 if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 1) else 127
_MANUALS = ("share/man/", "share/info/", "share/doc/", "man/")
_SHORT_STRING, _LONG_STRINGS, _MARSHAL_FLAG = b"zZ", b"aAut", 0x80


def folders_of(settings: Settings) -> Folders:
    software = os.path.abspath(settings.software_dir)
    return Folders(software, os.path.realpath(software), os.path.abspath(settings.modules_dir))


def first_baked(root: Path, items: Mapping[str, Item], folders: Folders) -> Baked | None:
    """The first path that will keep an install out of all other prefixes, or else out of longer ones."""
    finder, baked = Finder(folders), None
    for file in (name for name, item in items.items() if item.kind in ("file", "program")):
        path = os.path.join(root, file)
        if not (_is_record(file) or source_of(path)):
            with finder.opened(path) as content:
                if content and (folder := finder.pinned(content) or _disguised(file, path, content, finder)):
                    return replace(_baked(file, Mention(0, folder, "used", folder)), pinned=True)
                if content and not baked and finder.is_in(content) and is_binary(content):
                    used = (mention for mention in finder.in_binary(path, content) if mention.role == "used")
                    baked = next((_baked(file, mention) for mention in used), None)
    return baked


def _disguised(file: str, path: str, content: Content, finder: Finder) -> bytes | None:
    """A manual that names the old prefix does no harm."""
    if file.startswith(_MANUALS):
        return None
    from stoker.store.cache.disguises import disguised_folder  # few restores need it

    return disguised_folder(path, content, finder.folders)


class Relocation:
    def __init__(self, old: Folders, new: Folders) -> None:
        pairs = ((old.modules, new.modules), (old.real_software, new.real_software), (old.software, new.software))
        self._moves = {os.fsencode(before): os.fsencode(after) for before, after in pairs}
        self._finder = Finder(old)
        self._lost_translations = False
        self.is_needed = any(before != after for before, after in self._moves.items())

    def check(self, baked: Baked | None) -> None:
        if baked and baked.pinned and self.is_needed:
            raise NotRelocatableError(f"it can't be relocated: {baked.file} holds {baked.text} in a form that is fixed")
        match = self._finder.pattern.match(os.fsencode(baked.text)) if baked else None
        if baked and match and (excess := len(self._moves[match[0]]) - len(match[0])) > 0:
            raise NotRelocatableError(
                f"it can't be relocated: {baked.file} has the path {baked.text} compiled in, "
                f"and this prefix is longer by {excess}",
                hint="fill the cache from a prefix with a long path, which fits every shorter one",
            )

    @property
    def warnings(self) -> tuple[str, ...]:
        lost = "its messages stay untranslated, as it looks for translations in the prefix that it was built for"
        return (lost,) if self._lost_translations else ()

    def module(self, module: Module) -> Module:
        return msgspec.convert(self._moved_data(msgspec.to_builtins(module)), Module)

    def tree(self, root: Path) -> set[str]:
        """Returns the relative paths of what was changed or deleted."""
        changed: set[str] = set()
        outcomes: dict[int, bool] = {}  # by inode, so that a file with several names is changed once
        for relative, entry in list(walk(root)):
            if entry.is_symlink():
                is_changed = self._link(entry.path)
            elif entry.is_file() and not _is_record(relative) and os.path.exists(entry.path):
                is_changed = outcomes[entry.inode()] if entry.inode() in outcomes else self._file(entry.path, relative)
                if os.path.exists(entry.path):  # or else its other names must go too
                    outcomes[entry.inode()] = is_changed
            else:
                continue
            if is_changed:
                changed |= {relative, *_drop_compiled(root, relative)}
        return changed

    def moved(self, content: bytes) -> bytes:
        return self._finder.pattern.sub(lambda match: self._moves[match[0]], content)

    def _moved_text(self, text: str) -> str:
        return os.fsdecode(self.moved(os.fsencode(text)))

    def _moved_data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._moved_data(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._moved_data(item) for item in value]
        return self._moved_text(value) if isinstance(value, str) else value

    def _link(self, path: str) -> bool:
        target = os.readlink(path)
        if (moved := self._moved_text(target)) == target:
            return False
        os.unlink(path)
        os.symlink(moved, path)
        return True

    def _file(self, path: str, relative: str) -> bool:
        with self._finder.opened(path) as content:
            if content is None or not self._finder.is_in(content):
                return False
            is_compiled = source_of(path) is not None
            whole = content[:] if is_compiled or not is_binary(content) else None
            mentions = self._finder.in_binary(path, content) if whole is None else []
        before = os.stat(path)
        if whole is None:
            self._binary(path, relative, mentions)
        elif not is_compiled:
            Path(path).write_bytes(self._script(whole, relative))
        elif moved := self._compiled_python(whole):
            Path(path).write_bytes(moved)
        else:
            os.unlink(path)
            return True
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return True

    def _script(self, text: bytes, relative: str) -> bytes:
        moved = self.moved(text)
        if text.startswith(b"#!") and text.find(b"\n") <= _LONGEST_SHEBANG < moved.find(b"\n"):
            cause = f"it can't be relocated: the #! line of {relative} would pass {_LONGEST_SHEBANG} characters"
            raise NotRelocatableError(cause)
        return moved

    def _compiled_python(self, content: bytes) -> bytes | None:
        """Marshalled strings start with a kind and a length, and nothing refers to them by offset.

        None if a mention does not start a string. The file then goes, and Python compiles it again.
        """
        pieces, done = [], 0
        for match in self._finder.pattern.finditer(content):
            start = match.start()
            width = 1 if content[start - 2] & ~_MARSHAL_FLAG in _SHORT_STRING else 4
            head = start - width - 1
            end = start + int.from_bytes(content[start - width : start], "little")
            is_string = width == 1 or content[head] & ~_MARSHAL_FLAG in _LONG_STRINGS
            if head < done or not is_string or not content[start:end].endswith(b".py") or end > len(content):
                return None
            moved = self.moved(content[start:end])
            kind = content[head] & _MARSHAL_FLAG | ord("u")
            pieces += [content[done:head], bytes([kind]), len(moved).to_bytes(4, "little"), moved]
            done = end
        return b"".join([*pieces, content[done:]])

    def _binary(self, path: str, relative: str, mentions: list[Mention]) -> None:
        with open(path, "r+b") as file:
            for mention in mentions:
                new = self._moves[mention.folder]
                if mention.role != "loader" and len(new) <= len(mention.folder):
                    file.seek(mention.offset)
                    file.write(new.rjust(len(mention.folder), b"/"))  # in front: sanity checks grep for the path
                elif mention.role == "used":
                    self.check(_baked(relative, mention))
                elif mention.role == "translations":
                    self._lost_translations = True
        if any(mention.role == "loader" for mention in mentions):
            for options in self._patchelf_options(path):
                _patchelf(options, path, relative)

    def _patchelf_options(self, path: str) -> list[list[str]]:
        """One change per call, which is all that older versions of patchelf get right."""
        elf = read_elf(path)
        assert elf is not None
        wanted = [
            (["--set-rpath"], elf.runpath) if elf.runpath else (["--force-rpath", "--set-rpath"], elf.rpath),
            (["--set-interpreter"], elf.interpreter),
            (["--set-soname"], elf.soname),
            *((["--replace-needed", needed.value], needed) for needed in elf.needed),
        ]
        changes = ((options, text.value, self._moved_text(text.value)) for options, text in wanted if text)
        return [[*options, moved] for options, value, moved in changes if moved != value]


def _patchelf(options: list[str], path: str, relative: str) -> None:
    # The one that was installed with stoker comes first, whether or not its environment is active.
    program = shutil.which("patchelf", path=sysconfig.get_path("scripts")) or shutil.which("patchelf")
    if program is None:
        raise NotRelocatableError("it can't be relocated without patchelf", hint="pip install patchelf")
    done = subprocess.run([program, *options, path], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise NotRelocatableError(f"it can't be relocated: patchelf fails on {relative}: {done.stderr.strip()}")


def _drop_compiled(root: Path, relative: str) -> list[str]:
    """What was compiled from a changed Python file is out of date."""
    folder, name = os.path.split(relative)
    if not name.endswith(".py"):
        return []
    cache = os.path.join(folder, "__pycache__")
    if (root / cache).is_symlink():
        return []
    stale = [
        f"{cache}/{file}" for file in names_in(root / cache) if file.startswith(name[:-2]) and file.endswith(".pyc")
    ]
    for file in stale:
        (root / file).unlink()
    return stale


def _is_record(relative: str) -> bool:
    """The recipe, its patches and its log tell how the install was built, and stay as they were."""
    return relative.startswith(f"{layout.RECORDS}/") and not relative.endswith("-easybuild-devel")


def _baked(file: str, mention: Mention) -> Baked:
    path = re.split(rb"[^\x21-\x7e]|[;:]", mention.text[len(mention.folder) :], maxsplit=1)[0]
    return Baked(os.fsencode(file).decode(errors="replace"), os.fsdecode(mention.folder + path))
