"""The naming scheme of a prefix: the one that was chosen, or else the one that its module tree shows."""

import os
from collections.abc import Iterator
from pathlib import Path

from stoker.naming import (
    CATEGORIZED,
    CATEGORIZED_HIERARCHY,
    FLAT,
    HIERARCHY,
    MODULE_CLASSES,
    NamingScheme,
    Planned,
)
from stoker.settings import Settings
from stoker.site.naming import is_the_sites
from stoker.store.layout import module_root
from stoker.store.schemes.renamed import RenamingScheme
from stoker.system.files import names_in, read_if_there


def scheme_of(settings: Settings, planned: Planned | None = None) -> NamingScheme:
    name = settings.module_naming_scheme or scheme_in(module_root(settings))
    if is_the_sites(name, settings):
        from stoker.store.schemes.scanned import ScannedScheme

        return ScannedScheme(name, str(module_root(settings)), planned)
    if name == FLAT:
        return RenamingScheme(str(module_root(settings)), planned)
    from stoker.store.schemes.built_in import built_in_scheme

    return built_in_scheme(name, str(module_root(settings)), planned)


def scheme_in(tree: Path) -> str:
    """Only what `eb` or stoker wrote counts. A tree that holds both flat names and others is taken as flat."""
    tops = [name for name in ("Core", *MODULE_CLASSES) if os.path.isdir(f"{tree}/{name}")]
    if not tops or any(_is_generated(file) for name in names_in(tree) for file in _below(f"{tree}/{name}", 1)):
        return FLAT
    for scheme, folders, depth in (
        (HIERARCHY, ["Core"], 2),
        (CATEGORIZED_HIERARCHY, ["Core"], 3),
        (CATEGORIZED, tops, 2),
    ):
        if any(_is_generated(file) for folder in folders for file in _below(f"{tree}/{folder}", depth)):
            return scheme
    return FLAT


def _below(folder: str, depth: int) -> Iterator[str]:
    for name in names_in(folder) if os.access(folder, os.R_OK) else ():
        yield from _below(f"{folder}/{name}", depth - 1) if depth > 1 else [f"{folder}/{name}"]


def _is_generated(file: str) -> bool:
    if os.path.islink(file) or not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return False
    text = read_if_there(file) or b""
    return b" Built with EasyBuild" in text or b" Built with stoker" in text
