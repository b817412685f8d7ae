"""Describe a finished build: its manifest, its list of files, and copies of its recipe and patches."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.modules.model import Module
from stoker.plan.ingredients import to_stored
from stoker.plan.keys import patches_of
from stoker.plan.model import Spec
from stoker.recipe.collection.layout import default_collection
from stoker.recipe.model import Recipe, Source
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.inventory import Item, take_inventory, write_inventory
from stoker.store.leaks import LICENCE, kept_secrets, secrets_in
from stoker.store.manifest import (
    KEY_VERSION,
    SHORTCUTS,
    Input,
    InstallReason,
    Manifest,
    Package,
    manifest_unless_damaged,
    this_machine,
)
from stoker.store.prefix import Store, built_at
from stoker.store.reasons import reason_in
from stoker.store.upstream import Layers
from stoker.system.files import read_if_there
from stoker.system.machine import user_name
from stoker.system.secrets import REMOVED, SHORTEST_SECRET, public_url

_OPTIONS = ("optarch", "rpath", "cuda_compute_capabilities", "filter_deps", "hide_deps", "use_host", *SHORTCUTS)
_OPTIONS_IF_SET = ("minimal_toolchains", "add_system_to_minimal_toolchains", "use_existing_modules", "eb_options")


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
    manifest = manifest_of(spec, module, items, settings)
    copy = read_if_there(files_dir / layout.RECORDS / manifest.recipe)
    return replace(
        manifest,
        recipe_sha256=sha256(copy).hexdigest() if copy else "",
        prebuilt=prebuilt,
        prebuilt_files=tuple(prebuilt_files),
        holds_secrets=manifest.holds_secrets or secrets_in(kept_secrets(settings.keep_env), files_dir, items, module),
        seconds=round(seconds, 2),
        tests=tests,
        warnings=tuple(warning.encode(errors="backslashreplace").decode() for warning in warnings),
    )


def manifest_of(spec: Spec, module: Module, items: dict[str, Item], settings: Settings) -> Manifest:
    """As of a build that ends here and now."""
    recipe = spec.recipe
    licence = recipe.package.parameters.get("software_license")
    return Manifest(
        module=module,
        key=spec.key,
        key_version=KEY_VERSION,
        ingredients=to_stored(spec.ingredients),
        host=spec.host,
        needs=spec.needs,
        requested=spec.requested,
        reason="asked" if spec.requested else "dependency",
        is_as_its_recipe=not (recipe.varies or recipe.set_by_hooks),
        recipe=os.path.basename(recipe.path),
        packages=tuple(_packages(recipe)),
        license=licence if isinstance(licence, str) else "",
        options={name: getattr(settings, name) for name in _OPTIONS}
        | {name: value for name in _OPTIONS_IF_SET if (value := getattr(settings, name))},
        machine=this_machine(),
        builder=spec.support.kind,
        group=settings.group,
        holds_secrets=(LICENCE,) if spec.support.licence_variables or recipe.licence_key else (),
        user=user_name(),
        finished=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        size=sum(item.size for item in items.values()),
        file_count=sum(item.kind != "folder" for item in items.values()),
    )


def with_its_history(manifest: Manifest, spec: Spec, store: Store, earlier_dir: Path | None) -> Manifest:
    """What holds only for this prefix: why it is there, where its recipe lies, and what it found upstream."""
    reason: InstallReason = "asked" if spec.is_named else "dependency"
    if (earlier_dir or spec.is_renewed) and not spec.is_named:
        reason = reason_in(manifest_unless_damaged(earlier_dir) if earlier_dir else None)
    # An amendment builds on nothing anew.
    builds, built = manifest.upstream_builds, built_at(earlier_dir) if earlier_dir else 0
    if spec.mode == "build":
        built = time.time()
        layers = Layers(store.settings) if store.settings.upstream else None
        times = {need.module: layers.built_upstream_at(need.module) for need in spec.needs if layers}
        builds = {module: when for module, when in times.items() if when}
    is_public = Path(spec.recipe.path).is_relative_to(default_collection())
    origin = "" if is_public else spec.recipe.path.encode(errors="replace").decode()
    return replace(
        manifest, reason=reason, requested=reason == "asked", recipe_origin=origin, built=built, upstream_builds=builds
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
