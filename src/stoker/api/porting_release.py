"""`stoker port --version`: fetch the new release, try the patches on it, and add what it requires."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement

from stoker.api.pydeps import lister_for
from stoker.authoring.port import release
from stoker.authoring.port.generation import Generation
from stoker.authoring.port.porter import Port
from stoker.authoring.port.written import PatchTrial
from stoker.authoring.pydeps.archives import read_archive
from stoker.authoring.python_needs import with_python_needs
from stoker.errors import StokerError
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.easyblocks import is_a
from stoker.recipe.edit.new_version import is_itself, refuse_old_source
from stoker.recipe.model import Recipe, Source
from stoker.recipe.reading.reader import with_text
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher
from stoker.sources.shelf import Shelf
from stoker.store.permissions import site_umask


def move_release(
    port: Port, version: str, others: Sequence[Recipe], generation: Generation, index: RecipeIndex, settings: Settings
) -> list[PatchTrial]:
    """Changes `port`. `others` are the recipes that are written with it."""
    old = port.new
    new = with_text(old, text := release.with_release(port.text, old, version))
    refuse_old_source(old, new, Shelf(settings).locate)
    with site_umask(settings), Fetcher(settings, warn) as fetcher:

        def fetch(source: Source) -> Path:
            return fetcher.fetch(source).path

        trials = release.try_patches(old, new, fetch)
        text = release.without_patches(
            text, new, {trial.patch for trial in trials if trial.state == "already upstream"}
        )
        text = release.with_new_checksums(text, old, with_text(old, text), fetch)
        new = with_text(old, text)
        own = [part for part in new.parts if is_itself(part, new) and is_a(part.easyblock, "PythonPackage")]
        archives = [fetch(part.sources[0]) for part in own if part.sources]
    if wanted := [requirement for archive in archives for requirement in _requirements(archive, port.notes)]:
        with lister_for(others, index, replace(settings, filter_deps=())) as lister:
            text, notes = with_python_needs(text, new, wanted, lister, generation)
        port.notes += notes
    port.text, port.new = text, with_text(old, text)
    return trials


def _requirements(archive: Path, notes: list[str]) -> list[Requirement]:
    try:
        metadata = read_archive(archive).metadata
    except StokerError:
        metadata = None
    if not (metadata and metadata.is_complete):
        notes.append(f"{archive.name} does not say what it requires; the build's `pip check` will")
    found = []
    for text in metadata.requires if metadata else ():
        with suppress(InvalidRequirement):
            found.append(Requirement(text))
    return found
