"""Write a new recipe: get the sources, draft it, and settle the rest in trial builds."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit, urlunsplit

from msgspec import Struct
from msgspec.structs import replace

from stoker.api.composing_trials import DraftTrials
from stoker.api.pydeps import lister_for, release_on_index
from stoker.api.suppliers import SupplierFinder
from stoker.api.trials import trial_folder
from stoker.authoring.new.draft import SourceArchive, draft_text
from stoker.authoring.new.project import Project, read_project
from stoker.authoring.new.writer import Drafter
from stoker.authoring.output import write_recipes
from stoker.authoring.port.generation import Generation
from stoker.authoring.pydeps.archives import read_archive
from stoker.errors import InputError, StokerError, did_you_mean
from stoker.lifecycle.dialect import index_for
from stoker.plan.catalog import RecipeFinder
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.index import RecipeIndex, file_name_of
from stoker.recipe.model import SYSTEM, Source, ToolchainName
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.sources import peek
from stoker.sources.fetch import Fetcher
from stoker.sources.unpack import unpack
from stoker.sources.verify import digest

DOWNLOAD_ENDING = (
    r"(/download|\?download=(1|true))$"  # as on SourceForge and Zenodo, which serve the file without it too
)


class Wish(Struct, frozen=True):
    source: str  # pypi:NAME, pypi:NAME==VERSION, a URL or a path
    toolchain: str  # NAME,VERSION or system
    name: str = ""
    version: str = ""
    with_trial: bool = True
    trial_prefix: Path | None = None
    overwrite: bool = False


class Composed(Struct):
    file: str
    module: str
    built: bool | None  # None: it was not tried
    notes: list[str]
    text: str


def compose(wish: Wish, output: Path, settings: Settings, tell: Callable[[str], None]) -> Composed:
    index = index_for(settings)
    finder = RecipeFinder([], index, settings.recipes)
    toolchain = _toolchain(wish.toolchain, finder)
    generation, suppliers = (
        Generation.of(toolchain, finder, Resolver(finder)),
        SupplierFinder(index, finder, settings, tell),
    )
    with tempfile.TemporaryDirectory(prefix="stoker-new-") as name, lister_for((), index, settings) as lister:
        scratch = Path(name)
        (home := scratch / "recipe").mkdir()
        drafter = Drafter(str(home / "new.eb"), toolchain, generation, lister, suppliers.of_library)
        file, archive = _fetched(wish.source, scratch, drafter, index, settings)
        project = _project(file, archive, scratch / "unpacked", wish)
        if not archive.folder_url:
            (home / archive.filename).symlink_to(file)
        _check_output(output, file_name_of(drafter.read(draft_text(project, toolchain, "Bundle", [])).module), wish)
        is_python = any(system == "python" for system, _ in project.systems)
        drafts = drafter.drafts(project, archive, read_archive(file) if is_python else None)
        with trial_folder(wish.trial_prefix, settings) as folder:
            reading = replace(
                settings, sources=(*settings.sources, file.parent) if archive.folder_url else settings.sources
            )
            trials = DraftTrials(drafter, folder, index, reading, suppliers, lister, tell)
            draft, built = trials.best_of(drafts) if wish.with_trial else (trials.untried(next(drafts)), None)
        recipe = drafter.read(draft.text)
        if recipe.toolchain != toolchain:
            draft.notes.append(f"its toolchain rises to {recipe.toolchain.name}, for its dependencies")
        write_recipes([(recipe, draft.text)], output, overwrite=wish.overwrite)
    index.save()
    return Composed(
        os.path.abspath(output / file_name_of(recipe.module)), recipe.module, built, draft.notes, draft.text
    )


def _check_output(output: Path, name: str, wish: Wish) -> None:
    """Before the trials, which may take long."""
    if output.exists() and not output.is_dir():
        raise InputError(f"--output: {output} is not a folder")
    if (output / name).exists() and not wish.overwrite:
        raise InputError("this recipe exists already", file=output / name, hint="--force replaces it")


def _toolchain(text: str, finder: RecipeFinder) -> ToolchainName:
    name, _, version = (word.strip() for word in text.replace("/", ",").partition(","))
    if name.lower() == "system":
        return SYSTEM
    if not finder.has(module := f"{name}/{version}"):
        known = [each.replace("/", ",") for each in finder.modules_named(name)]
        hint = did_you_mean(f"{name},{version}", known) or "write it as in GCCcore,13.3.0, foss,2024a or system"
        raise InputError(f"there is no recipe of the toolchain {module}", hint=hint)
    return ToolchainName(name, version)


def _fetched(
    source: str, scratch: Path, drafter: Drafter, index: RecipeIndex, settings: Settings
) -> tuple[Path, SourceArchive]:
    if source.startswith("pypi:"):
        bare = drafter.base(Project(scratch, [], "new", "0"), "PythonBundle", [], language="Python")
        file = release_on_index(source.removeprefix("pypi:"), drafter.read(bare.text), scratch, index, settings)
        return file, SourceArchive(file.name, digest(file, "sha256"), "pypi")
    if "://" in source:
        address = urlsplit(re.sub(DOWNLOAD_ENDING, "", source))
        folder, _, name = address.path.rpartition("/")
        if not name or address.query or address.username:
            raise InputError(
                "give a URL that ends in the archive's name, with no login in it",
                hint="or download it, and give its path",
            )
        url = urlunsplit((address.scheme, address.netloc, folder, "", ""))
        with Fetcher(replace(settings, sources=(scratch / "sources",)), warn) as fetcher:
            try:
                file = fetcher.fetch(Source(unquote(name), "new", (url,), download_filename=name)).path
            except StokerError as error:  # its own words are about the scratch folder
                reasons = [line.strip() for line in error.cause.splitlines()[1:] if str(scratch) not in line]
                cause = "; ".join(reasons) or f"can't download {source}"
                raise StokerError(cause, hint="check the URL, or download the archive and give its path") from None
        return file, SourceArchive(unquote(name), digest(file, "sha256"), url)
    if not (file := Path(source).absolute()).is_file():
        hint = "pack it as an archive first" if file.is_dir() else f"give an archive's path, a URL, or pypi:{file.name}"
        raise InputError(f"{source} is {'a folder' if file.is_dir() else 'not there'}", hint=hint)
    return file, SourceArchive(file.name, digest(file, "sha256"))


def _project(file: Path, archive: SourceArchive, into: Path, wish: Wish) -> Project:
    def refuse(command: str, folder: Path) -> None:
        raise InputError(f"{file.name} is not an archive that stoker can look into", hint="give a tar or zip file")

    if file.suffix == ".whl":
        (folder := into / "wheel").mkdir(parents=True)
        (folder / "PKG-INFO").write_bytes(_metadata_of(file))
    else:
        folder = unpack(file, into, run=refuse)
    project = read_project(folder, archive.filename)
    project.name, project.version = wish.name or project.name, wish.version or project.version
    if archive.folder_url == "pypi":
        project.systems = [("python", ".")]
    fallback = f"https://pypi.org/project/{project.name}" if archive.folder_url == "pypi" else archive.folder_url
    project.homepage = project.homepage or fallback
    return project


def _metadata_of(wheel: Path) -> bytes:
    with suppress(*peek.UNREADABLE):
        for _, text in peek.members(wheel, re.compile(r"[^/]+\.dist-info/METADATA")):
            if text:
                return text
    raise InputError("this is not a wheel, or a damaged one", file=wheel)
