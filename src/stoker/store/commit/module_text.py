"""The text of an install's module file."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from stoker.modules.model import AddPath, Module
from stoker.modules.render import render
from stoker.naming import PackageId
from stoker.store.prefix import Store


def module_text(store: Store, module: Module) -> bytes:
    """With the names and the folders for $MODULEPATH that the naming scheme gives. An alias has no file."""
    if module.alias_of:
        return b""

    def load_name(name: str) -> str:
        package = PackageId.of(name)
        return store.scheme.load_name(package) if package.is_plain else name

    folders = store.scheme.module_path_additions(PackageId.of(module.name))
    additions = (AddPath("MODULEPATH", str(store.tree.root / folder)) for folder in folders)
    named = replace(module, loads=tuple(map(load_name, module.loads)), changes=(*additions, *module.changes))
    named = replace(named, choices=tuple(tuple(map(load_name, group)) for group in module.choices))
    return os.fsencode(render(named, store.settings.module_syntax))


def with_root(text: bytes, old: Path, new: Path) -> bytes:
    whole_path = re.escape(os.fsencode(old)) + rb"(?![\w.+-])"
    return re.sub(whole_path, lambda _: os.fsencode(new), text)


def with_edits(original: bytes, edited: bytes, successor: bytes) -> bytes | None:
    """The successor with the edits that were made to the original. None if both changed the same lines."""
    from difflib import SequenceMatcher

    lines = original.splitlines(keepends=True)
    hunks = set()
    for is_edit, text in enumerate((successor, edited)):
        other = text.splitlines(keepends=True)
        steps = SequenceMatcher(None, lines, other, autojunk=False).get_opcodes()
        changes = [(start, end, b"".join(other[at:to])) for step, start, end, at, to in steps if step != "equal"]
        hunks |= {(*change[:2], is_edit, change[2]) for change in changes if (*change[:2], 0, change[2]) not in hunks}
    merged, position = [], 0
    for start, end, _, replacement in sorted(hunks):  # at one place the edit comes last, so that it prevails
        if start < position:
            return None
        merged += [*lines[position:start], replacement]
        position = end
    return b"".join(piece.removesuffix(b"\n") + b"\n" for piece in (*merged, *lines[position:]) if piece)
