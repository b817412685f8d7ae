"""A folder of module files, the prefix's own or another's, read through a naming scheme."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from stoker.naming import NamingScheme, PackageId

RC_FILES = (".modulerc.lua", ".modulerc")
_NOT_VERSIONS = ("modulerc", "version", "default")
_DEEPEST = 8  # links may lead in a circle


class ModuleTree:
    def __init__(self, root: Path, scheme: NamingScheme) -> None:
        self.root = root
        self.scheme = scheme.at(str(root))
        # Planning asks about hundreds of modules, and joining strings is many times cheaper than joining paths.
        self._top = str(root)

    def has_folder_for(self, module: str) -> bool:
        return os.path.isdir(f"{self._top}/{self._folder(module)}")

    def file(self, module: str) -> str | None:
        stem = f"{self._top}/{self.scheme.module_file(PackageId.of(module))}"
        return next(filter(os.path.isfile, (f"{stem}.lua", stem)), None)

    def alias_target(self, module: str) -> str | None:
        return self._aliases(self._folder(module)).get(module)

    def marked_default(self, module: str) -> str | None:
        """Among the versions that lie beside a module."""
        folder = self._folder(module)
        return self._read_aliases(folder).get(f"{folder}/default")

    def modules(self, name: str | None = None) -> list[str]:
        """All that have a file or are an alias, or all versions of one package."""
        found = self.listing(name)[0]
        return sorted((module for module in found if name in (None, PackageId.of(module).name)), key=str.lower)

    def listing(self, name: str | None = None) -> tuple[dict[str, str | None], list[str]]:
        """Each module with its file, which an alias lacks; and the relative paths of all other files."""
        found: dict[str, str | None] = {}
        others = []
        folders = self.scheme.folders_of_versions(name) if name else [""]
        for path in (path for folder in folders for path in self.files(folder)):
            folder, _, file = path.rpartition("/")
            if file in RC_FILES or not (module := self.module_at(path)):
                others.append(path)
                for alias in self._aliases(folder) if file in RC_FILES else ():
                    found.setdefault(alias, None)
            elif path.endswith(".lua") or not found.get(module):
                found[module] = f"{self._top}/{path}"
        return found, others

    def module_at(self, path: str) -> str | None:
        """The module whose file has this relative path, if that is the scheme's name for one."""
        package = self.scheme.package_of(path.removesuffix(".lua")) if is_module_name(path) else None
        return str(package) if package else None

    def installed_at(self, path: str) -> str | None:
        """The module whose file or alias has this relative path, which lacks a suffix."""
        stem = f"{self._top}/{path}"
        if os.path.isfile(f"{stem}.lua") or os.path.isfile(stem):
            return self.module_at(path)
        folder = os.path.dirname(path)
        if not os.path.isdir(f"{self._top}/{folder}") or not (target := self._read_aliases(folder).get(path)):
            return None
        return self.module_at(path) or target

    def files(self, below: str = "", skip_link: Callable[[str, str], bool] | None = None) -> Iterator[str]:
        """Relative paths. As with module tools, links are followed and hidden folders are not."""
        pending = [below]
        while pending:
            folder = pending.pop()
            for entry in _entries(f"{self._top}/{folder}"):
                path = f"{folder}/{entry.name}".lstrip("/")
                is_link = entry.is_symlink()
                if is_link and skip_link and skip_link(entry.path, path):
                    continue
                if os.path.isfile(entry) if is_link else entry.is_file():
                    yield path
                elif entry.name[0] != "." and path.count("/") < _DEEPEST:
                    pending.append(path)

    def _folder(self, module: str) -> str:
        return self.scheme.module_file(PackageId.of(module)).rpartition("/")[0] or module

    def _aliases(self, folder: str) -> dict[str, str]:
        if not any(os.path.exists(f"{self._top}/{folder}/{file}") for file in RC_FILES):
            return {}
        named = ((self.module_at(path), target) for path, target in self._read_aliases(folder).items())
        return {alias: target for alias, target in named if alias}

    def _read_aliases(self, folder: str) -> dict[str, str]:
        """From the path that an alias's file would have, to the module that it means."""
        from stoker.modules.modulerc import read_aliases

        above, _, name = folder.rpartition("/")
        aliases = read_aliases(self.root / above, name) if name else {}
        return {
            os.path.join(above, alias): self.module_at(os.path.join(above, *target.split("/")[-2:])) or target
            for alias, target in aliases.items()
        }


def is_module_name(path: str) -> bool:
    """False for backups, and for the files that mark a default."""
    file = path.rpartition("/")[2]
    version = file.removesuffix(".lua").removeprefix(".")
    is_backup = file.endswith("~") or ".bak_" in file
    return bool(version) and not (is_backup or version[0] == "." or version in _NOT_VERSIONS)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except OSError:  # such as lost+found
        return []
