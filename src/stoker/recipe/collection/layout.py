"""Where the recipes of a folder lie, found with few system calls.

A large collection in EasyBuild's layout (z/zlib/zlib-1.3.eb) is a *shelf*: a package's recipes are looked up by
name, and nothing else is touched. Every other recipe is *loose*, and counts by what it says, whatever it is called.
"""

import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

SHELF_PACKAGES = 300  # a folder with more package folders than this is a shelf
SKIPPED = ("__archive__", "__pycache__")


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def is_recipe(filename: str) -> bool:
    return filename.endswith(".eb") and not filename.startswith(".")


def default_collection() -> Path:
    """Where the package easybuild-easyconfigs put the public recipes."""
    # With `pip install --user` or `--target`, they lie beside or above a folder of the import path.
    near_imports = (os.path.join(entry, up) for entry in sys.path if entry for up in (".", "../../.."))
    for root in (sys.prefix, *near_imports):
        if os.path.isdir(folder := os.path.join(root, "easybuild", "easyconfigs")):
            return Path(os.path.normpath(folder))
    return Path(sys.prefix, "easybuild", "easyconfigs")


def recipes_in(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in names_in(folder) if is_recipe(name)]


class Layout:
    def __init__(self, folder: str) -> None:
        self.loose: list[str] = []
        self.shelved: dict[str, str] = {}  # a package's name, and the folder that holds its folder
        self.listed: list[str] = []  # the folders whose contents decide those two
        self._seen: set[tuple[int, int]] = set()
        self._scan(folder)

    def _scan(self, folder: str) -> None:
        self.listed.append(folder)
        try:
            status = os.stat(folder)
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            below = [entry for entry in entries if entry.name[0] != "." and os.path.isdir(entry)]
        except OSError:
            return
        if (status.st_dev, status.st_ino) in self._seen:  # a link leads back
            return
        self._seen.add((status.st_dev, status.st_ino))
        self.loose += [entry.path for entry in entries if is_recipe(entry.name) and entry.is_file()]
        letters = {entry.path: names_in(entry.path) for entry in below if len(entry.name) == 1}
        packages = (name for names in letters.values() for name in names if not name.endswith(".eb"))
        is_shelf = next(islice(packages, SHELF_PACKAGES, None), None) is not None
        for entry in below:
            if is_shelf and entry.path in letters:
                self._shelve(entry.path, letters[entry.path])
            elif entry.name not in SKIPPED:
                self._scan(entry.path)

    def _shelve(self, letter: str, names: list[str]) -> None:
        self.listed.append(letter)
        for name in names:
            if name.endswith(".eb"):
                self.loose += [f"{letter}/{name}"] if is_recipe(name) else []
            elif name in self.shelved:
                self._scan(f"{letter}/{name}")
            elif name[0] != ".":
                self.shelved[name] = letter

    def package_folders(self) -> Iterator[str]:
        return (f"{letter}/{name}" for name, letter in self.shelved.items())

    def usual_path(self, name: str, filename: str) -> str | None:
        """Most recipes are found without listing their package's folder."""
        path = f"{self.shelved[name]}/{name}/{filename}" if name in self.shelved else ""
        return path if path and os.path.isfile(path) else None

    def shelved_recipes(self, name: str) -> list[str]:
        return recipes_in(f"{self.shelved[name]}/{name}") if name in self.shelved else []

    def paths(self) -> list[str]:
        return self.loose + [path for folder in self.package_folders() for path in recipes_in(folder)]
