"""Describe a finished build: its manifest, its list of files, and copies of its recipe and patches."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from stoker.modules.model import Module
from stoker.plan.ingredients import to_stored
from stoker.plan.keys import patches_of
from stoker.plan.model import Spec
from stoker.recipe.model import Recipe, Source
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.inventory import take_inventory, write_inventory
from stoker.store.leaks import LICENCE, kept_secrets, secrets_in
from stoker.store.manifest import KEY_VERSION, SHORTCUTS, Input, Manifest, Package, this_machine
from stoker.system.files import read_if_there
from stoker.system.machine import user_name
from stoker.system.secrets import REMOVED, SHORTEST_SECRET, public_url

_OPTIONS = ("optarch", "rpath", "cuda_compute_capabilities", "filter_deps", "hide_deps", "use_host", *SHORTCUTS)


def make_manifest(
    spec: Spec,
    module: Module,
    files_dir: Path,
    settings: Settings,
    *,
    seconds: float,
    tests: dict[str, Any] | None = None,
    warnings: Iterable[str] = (),
    prebuilt: bool = False,
    prebuilt_files: Iterable[str] = (),
    fetched: Iterable[tuple[Source, Path]] = (),
) -> Manifest:
    """The copies and the list of files go into `files_dir`."""
    recipe = spec.recipe
    keep_copies(recipe, files_dir / layout.RECORDS, dict(fetched))
    items = take_inventory(files_dir)
    write_inventory(files_dir, items)
    is_licensed = spec.support.licence_variables or recipe.licence_key
    secrets = (LICENCE,) if is_licensed else secrets_in(kept_secrets(settings.keep_env), files_dir, items, module)
    licence = recipe.package.parameters.get("software_license")
    return Manifest(
        module=module,
        key=spec.key,
        key_version=KEY_VERSION,
        ingredients=to_stored(spec.ingredients),
        host=spec.host,
        needs=spec.needs,
        requested=spec.requested,
        recipe=os.path.basename(recipe.path),
        packages=tuple(_packages(recipe)),
        license=licence if isinstance(licence, str) else "",
        options={name: getattr(settings, name) for name in _OPTIONS},
        machine=this_machine(),
        builder=spec.support.kind,
        prebuilt=prebuilt,
        prebuilt_files=tuple(prebuilt_files),
        group=settings.group,
        holds_secrets=secrets,
        user=user_name(),
        finished=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        seconds=round(seconds, 2),
        size=sum(item.size for item in items.values()),
        file_count=sum(item.kind != "folder" for item in items.values()),
        tests=tests,
        warnings=tuple(warning.encode(errors="backslashreplace").decode() for warning in warnings),
    )


def _packages(recipe: Recipe) -> Iterator[Package]:
    for part in recipe.parts:
        patches = (*part.patches, *recipe.patches_after(part))
        sources = tuple(map(_input, part.sources))
        yield Package(part.name, part.version, part.easyblock, sources, tuple(_input(patch.file) for patch in patches))


def _input(source: Source) -> Input:
    # Of a group with alternatives it is not known which one held.
    sure = [group[0].value for group in source.checksums if len(group) == 1 and group[0].algorithm == "sha256"]
    url = f"{source.urls[0].rstrip('/')}/{source.download_filename or source.filename}" if source.urls else ""
    return Input(public_url(source.filename), sure[0] if sure else "", public_url(url))


def _without_licence_key(text: str, recipe: Recipe) -> str:
    """Line by line, as a recipe may spell the breaks in a licence's text in several ways."""
    pieces = (piece.strip() for piece in re.split(r"[,\n]", recipe.licence_key))
    for piece in sorted((piece for piece in pieces if len(piece) >= SHORTEST_SECRET), key=len, reverse=True):
        text = text.replace(piece, REMOVED)
    return text


def keep_copies(recipe: Recipe, records: Path, fetched: dict[Source, Path]) -> None:
    if records.parent.is_dir() and not os.access(records.parent, os.W_OK):
        records.parent.chmod(0o700)
    records.mkdir(exist_ok=True)
    patches = filter(None, (fetched.get(patch.file) for patch in patches_of(recipe)))
    copies = {patch.name: read_if_there(patch) for patch in patches}
    if (text := read_if_there(recipe.path)) is not None:
        copies[os.path.basename(recipe.path)] = os.fsencode(_without_licence_key(public_url(os.fsdecode(text)), recipe))
    for name, content in copies.items():
        if content is not None:
            (records / name).unlink(missing_ok=True)
            (records / name).write_bytes(content)
