"""The installs that rebuilds have replaced, and that `prune` has not deleted yet."""

import re
from pathlib import Path

from msgspec import Struct

from stoker.store import layout
from stoker.store.layout import Place
from stoker.store.manifest import Manifest, manifest_unless_damaged
from stoker.store.prefix import built_at
from stoker.system.files import names_in


class OldInstall(Struct, frozen=True):
    id: str  # of the transaction that replaced it
    tree: Path
    module_file: Path  # a copy of it as it was then
    manifest: Manifest | None
    built_at: float


def old_installs(place: Place) -> dict[str, OldInstall]:
    """By id, the newest first. A tree is no use without its module file."""
    start = place.old_tree("").name
    ids = (name.removeprefix(start) for name in names_in(place.install_dir.parent) if name.startswith(start))
    found = []
    for each in filter(re.compile("[0-9a-f]{8}").fullmatch, ids):
        tree = place.old_tree(each)
        if file := next(filter(Path.is_file, (place.old_module(each), tree / layout.MODULE_COPY)), None):
            manifest = manifest_unless_damaged(tree)
            found.append(OldInstall(each, tree, file, manifest, built_at(tree, manifest)))
    return {old.id: old for old in sorted(found, key=lambda old: -old.built_at)}


def predecessors(place: Place) -> list[OldInstall]:
    """The one that the present install replaced, then the one that this replaced, and so on."""
    kept, chain = old_installs(place), list[OldInstall]()
    manifest = manifest_unless_damaged(place.install_dir)
    while manifest and (old := kept.pop(manifest.transaction, None)):
        chain.append(old)
        manifest = old.manifest
    return chain
