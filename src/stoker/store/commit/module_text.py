"""The text of an install's module file."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from stoker.modules.model import Module
from stoker.modules.render import render
from stoker.naming import CATEGORIZED_HIERARCHY, PackageId, Placement, visible_name
from stoker.site.naming import is_the_sites
from stoker.store.commit.module_form import style_of
from stoker.store.prefix import Store
from stoker.store.upstream import Layers


def module_text(store: Store, module: Module) -> bytes:
    """With the names and the folders for $MODULEPATH that the naming scheme gives. An alias has no file."""
    if module.alias_of:
        return b""
    named = _as_placed(store, module) if store.levels else _as_renamed(store, module)
    return os.fsencode(render(named, store.settings.module_syntax, style_of(store.settings)))


def load_name(store: Store, module: str) -> str:
    """An external module keeps its name."""
    placement = store.levels.placement(module) if store.levels else None
    return placement.name if placement else module


def _as_renamed(store: Store, module: Module) -> Module:
    """In a flat tree only `modaltsoftname` changes a name."""

    def named(name: str) -> str:
        package = PackageId.of(name)
        tree = next((tree for tree in store.trees if tree.file(name)), store.tree) if package.is_plain else None
        return tree.scheme.load_name(package) if tree else name

    choices = tuple(tuple(map(named, group)) for group in module.choices)
    module = replace(module, loads=tuple(map(named, module.loads)), choices=choices)
    if (own := store.scheme.load_name(PackageId.of(module.name))) == module.name:
        return module
    return replace(module, loaded_as=own, conflict=module.conflict and os.path.dirname(own))


def _as_placed(store: Store, module: Module) -> Module:
    placement, settings = store.place(module.name).placement, store.settings
    loads = _loads_at(store, module, placement)
    return replace(
        module,
        loaded_as=placement.name,
        loads=tuple(load_name(store, name) for name in loads),
        choices=tuple(tuple(load_name(store, name) for name in group) for group in module.choices),
        conflict=module.conflict and os.path.dirname(placement.name),
        opens=tuple(str(store.tree.root / level) for level in placement.opens),
        opens_for_users=tuple(
            (variable, os.path.join(settings.subdir_user_modules, settings.suffix_modules_path, level))
            for level in (_users_levels(store, placement) if settings.subdir_user_modules else ())
            for variable in settings.envvars_user_modules
        ),
    )


def _users_levels(store: Store, placement: Placement) -> list[str]:
    """Users do not divide theirs by class."""
    name = store.scheme.easybuild_name
    by_class = name == CATEGORIZED_HIERARCHY and not is_the_sites(name, store.settings)
    return list(dict.fromkeys(os.path.dirname(level) if by_class else level for level in placement.opens))


def _loads_at(store: Store, module: Module, placement: Placement) -> list[str]:
    """The toolchain gives way to its parts, and what must be loaded for the module to be seen is left out."""
    levels = store.levels
    assert levels

    def loaded_by(name: str) -> list[str]:
        opener, meanings, _ = levels.outlook(name)
        return [*filter(None, [opener]), *meanings.values()]

    present = list(filter(None, [levels.opener(placement.level)]))
    for name in present:
        present += [other for other in loaded_by(name) if other not in present]
    loads: list[str] = []
    for name in module.loads:
        is_toolchain = visible_name(name) == placement.toolchain
        loads += Layers(store.settings).module(name).loads if is_toolchain else [name]
    return [name for name in dict.fromkeys(loads) if name not in present]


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
