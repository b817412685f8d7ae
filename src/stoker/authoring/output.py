"""Write new recipes into a folder, each with the files that it needs beside it."""

import difflib
import json
from collections.abc import Iterable
from pathlib import Path

from stoker.errors import InputError
from stoker.recipe.collection.index import file_name_of
from stoker.recipe.edit.injection import files_of
from stoker.recipe.model import Recipe
from stoker.recipe.reading.checksums import CHECKSUMS_FILE, read_checksums_file
from stoker.sources.layout import beside_recipe
from stoker.system.atomic import replace_file


def write_recipes(recipes: Iterable[tuple[Recipe, str]], folder: Path, *, overwrite: bool, name: str = "") -> None:
    """Each recipe is as read where it came from, with its new text. All are written, or none."""
    for file, data in changed_files(recipes, folder, overwrite=overwrite, name=name).items():
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, data)


def changed_files(
    recipes: Iterable[tuple[Recipe, str]], folder: Path, *, overwrite: bool, name: str = ""
) -> dict[Path, bytes]:
    """What `write_recipes` would write. Raises if it must not."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--output: {folder} is not a folder")
    contents: dict[Path, bytes] = {}
    checksums: dict[str, object] = {}
    inputs = set()
    for recipe, text in recipes:
        contents[folder / (name or file_name_of(recipe.module))] = text.encode()
        inputs.add(Path(recipe.path).resolve())
        known = read_checksums_file(str(Path(recipe.path).parent))
        for companion, file in _companions(recipe):
            data = file.read_bytes()
            if contents.setdefault(folder / companion, data) != data:
                raise InputError(
                    f"two recipes have different files called {companion}", hint="write them to two folders"
                )
            inputs.add(file.resolve())
        names = (source.filename for part in recipe.parts for source in files_of(recipe, part))
        checksums |= {each: known[each] for each in names if each in known}
    changed = {file: data for file, data in contents.items() if not (file.is_file() and file.read_bytes() == data)}
    for file in filter(Path.exists, changed):
        if file.resolve() in inputs:
            raise InputError("this would change the input", file=file, hint="name another folder with --output")
        if not overwrite:
            raise InputError("this file exists, with other contents", file=file, hint="--force replaces it")
    if not checksums.items() <= (present := read_checksums_file(str(folder))).items():
        changed[folder / CHECKSUMS_FILE] = json.dumps(checksums | present, indent=4).encode() + b"\n"
    return changed


def _companions(recipe: Recipe) -> Iterable[tuple[str, Path]]:
    """Its patches, and the sources and tests that lie beside it."""
    home = Path(recipe.path).parent
    files = [source for part in recipe.parts for source in files_of(recipe, part)]
    found = {source.filename: next(filter(Path.is_file, map(Path, beside_recipe(source))), None) for source in files}
    found |= {name: home / name for name in recipe.package.parameters.get("tests") or () if (home / name).is_file()}
    for name, file in found.items():
        if file and not Path(name).is_absolute() and ".." not in Path(name).parts:
            yield name, file


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, n=1, lineterm=""))
