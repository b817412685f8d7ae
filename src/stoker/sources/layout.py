"""Where a source lies in a folder of sources, a mirror or a collection of recipes."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.recipe.model import Source
from stoker.sources.origin import variants_of
from stoker.sources.verify import is_pinned


def with_plain_name(source: Source) -> Source:
    """A recipe may give a whole URL in place of a file's name."""
    if "://" not in source.filename:
        return source
    folder, _, name = source.filename.rpartition("/")
    return replace(source, filename=name, urls=(folder,), download_filename=None)


def home(source: Source) -> str:
    """Its place in EasyBuild's layout, where a download goes."""
    if not stays_inside(source):
        raise InputError(f"{source.filename!r} can't be the name of a download: it leads out of the source folder")
    return places(source)[0]


def stays_inside(source: Source) -> bool:
    return ".." not in places(source)[0].split("/") and not source.filename.startswith("/")


def variant(source: Source) -> str:
    """Where it goes if another source with the same file name lies at its home."""
    return _variants(source)[0]


def _variants(source: Source) -> list[str]:
    folder = f"{package_folder(source)}/{'extensions/' * source.is_extension}"
    return [f"{folder}variants/{name}/{source.filename}" for name in variants_of(source)]


def places(source: Source) -> list[str]:
    """The places that EasyBuild knows, from the most particular to the flat one."""
    subfolders = ("extensions/", "packages/", "") if source.is_extension else ("",)
    folders = (f"{package_folder(source)}/", f"{source.owner}/", "")
    return [f"{folder}{subfolder}{source.filename}" for folder in folders for subfolder in subfolders]


def all_places(source: Source) -> list[str]:
    return [*_variants(source), *places(source)]


def web_places(source: Source) -> list[str]:
    """Fewer places, since each costs a request. Where a checksum tells the files apart, the rare variant goes last."""
    usual = list(dict.fromkeys([places(source)[0], f"{package_folder(source)}/{source.filename}", source.filename]))
    return [*usual, *_variants(source)] if is_pinned(source) else [variant(source), *usual]


def beside_recipe(source: Source) -> list[Path]:
    if not source.recipe_dir:
        return []
    folder = Path(source.recipe_dir).absolute()
    if len(folder.parent.name) == 1:
        # In a collection, as x/Name: an `alt_location` means another package's folder, not a namesake here.
        return [folder.parent.parent / package_folder(source) / source.filename, folder / source.filename]
    return [folder / source.filename]


def local_folder(location: str) -> Path | None:
    """The folder that a mirror or a link names, unless it is on the network."""
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location).expanduser().absolute()


def package_folder(source: Source) -> str:
    letter = source.owner[:1].lower()
    return f"{letter if 'a' <= letter <= 'z' else '0'}/{source.owner}"
