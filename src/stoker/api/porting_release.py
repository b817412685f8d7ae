"""`stoker port --version`: fetch the new release, try the patches on it, and add what it requires."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

from stoker.api.pydeps import lister_for
from stoker.authoring.port import release
from stoker.authoring.port.generation import Generation
from stoker.authoring.port.porter import Port
from stoker.authoring.port.written import PatchTrial
from stoker.authoring.pydeps.archives import read_archive
from stoker.authoring.python_needs import Lister, parsed, with_build_tools, with_python_needs
from stoker.errors import InputError, StokerError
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
    """Changes `port`. `others` are the recipes that are written with it, or were before it."""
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
    wanted, tools = _requirements(archives, port.notes)
    if wanted or tools:
        with lister_for(others, index, replace(settings, filter_deps=())) as lister:
            text = _with_tools(text, new, tools, lister, generation, port.notes)
            text, notes = with_python_needs(text, with_text(old, text), wanted, lister, generation)
        port.notes += notes
    port.text, port.new = text, with_text(old, text)
    return trials


def _with_tools(
    text: str, recipe: Recipe, tools: list[Requirement], lister: Lister, generation: Generation, notes: list[str]
) -> str:
    """What the generation lacks is only named: pip does not check these versions, and older ones often do."""
    try:
        text, lacking = with_build_tools(text, recipe, tools, lister, generation)
    except InputError as error:
        notes.append(f"its build tools were not checked: {error.cause}")
        return text
    had = {need.name for need in recipe.dependencies}
    notes += [
        f"it is now built with {need.name}" for need in with_text(recipe, text).dependencies if need.name not in had
    ]
    notes += [f"its build asks for {tool}, which the generation lacks" for tool in lacking]
    return text


def _requirements(archives: Sequence[Path], notes: list[str]) -> tuple[list[Requirement], list[Requirement]]:
    """To run, and to build."""
    wanted, tools = [], []
    for archive in archives:
        try:
            contents = read_archive(archive)
        except StokerError:
            contents = None
        if not (contents and contents.metadata.is_complete):
            notes.append(f"{archive.name} does not say what it requires; the build's `pip check` will")
        if contents:
            wanted += parsed(contents.metadata.requires)
            tools += parsed(contents.build_requires)
    return wanted, tools
