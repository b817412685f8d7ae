"""Which of a prefix's modules the names and paths in a module file mean."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from stoker.naming import PackageId
from stoker.store.prefix import Store
from stoker.versions import version_key

_PATH = re.compile(r"""(?:(?<![\w.+/@~-])|(?<=-[A-Za-z]))/[^\s:;,"'=()$\\]+""")


class Meanings:
    def __init__(self, store: Store, modules: Sequence[str]) -> None:
        self._store = store
        self._modules = modules
        self._default = cache(self._find_default)

    @cached_property
    def _by_load_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for module in self._modules:
            found.setdefault(self._store.scheme.load_name(PackageId.of(module)), []).append(module)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for load_name, modules in self._by_load_name.items():
            found.setdefault(load_name.rpartition("/")[0], []).extend(modules)
        return found

    def of_full_name(self, name: str) -> list[str]:
        return self._by_load_name.get(name.removesuffix(".lua").replace("@", "/", 1), [])

    def of_name(self, name: str) -> list[str]:
        """What `module load` would take for it now: also for a bare name, NAME/default, or the start of a version."""
        if found := self.of_full_name(name):
            return found
        spelt = name.replace("@", "/", 1).rstrip("/")
        package, _, version = (spelt, "", "") if spelt in self._by_name or "/" not in spelt else spelt.rpartition("/")
        if re.search("[:,]", version):  # a range or a list, in Environment Modules
            return self._by_name.get(package, [])
        return self._default(package, "" if version in ("default", "latest") else version.rstrip("/"))

    def of_pieces(self, words: set[str]) -> Iterator[str]:
        """All whose names could be put together from these words."""
        whole = {word for word in words if self.of_full_name(word)}
        yield from (module for word in sorted(whole) for module in self.of_full_name(word))
        parts = {part for word in words - whole for part in word.split("/")}
        for name in sorted({PackageId.of(word).name for word in words - whole}):
            versions = self._by_name.get(name, [])
            yield from [module for module in versions if PackageId.of(module).dotted_version in parts] or versions

    def of_paths(self, texts: Iterable[str], own_folder: str) -> Iterator[str]:
        """Those into whose install a path leads. A package's folder may go on to any of its versions."""
        paths = dict.fromkeys(path for text in texts for path in _PATH.findall(text))
        others = (
            path for path in paths if not (own_folder and f"{path}/".startswith(f"{own_folder}/")) or ".." in path
        )
        folders = dict.fromkeys(filter(None, map(self._folder_of, others)))
        for folder in folders:
            if not any(other.startswith(f"{folder}/") for other in folders):
                yield from self._by_folder.get(folder, ())

    def _folder_of(self, path: str) -> str | None:
        for spell in (os.path.normpath, os.path.realpath):
            spelt = spell(path.replace("\0", ""))
            for software in self._software:
                parts = spelt.removeprefix(software).split("/")[: self._store.scheme.install_depth]
                if spelt.startswith(software) and "/".join(parts) in self._by_folder:
                    return "/".join(parts)
        return None

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        """An install's, and each above it."""
        found: dict[str, list[str]] = {}
        for module in self._modules:
            folder = self._store.scheme.install_folder(PackageId.of(module))
            while folder:
                found.setdefault(folder, []).append(module)
                folder = os.path.dirname(folder)
        return found

    @cached_property
    def _software(self) -> set[str]:
        return {f"{spell(self._store.settings.software_dir)}/" for spell in (os.path.abspath, os.path.realpath)}

    def _find_default(self, name: str, start: str) -> list[str]:
        """The marked default, or else the highest version."""
        begins = re.compile(re.escape(start) + r"[.\-_]" if start else r"[^.]")
        versions = self._by_name.get(name, ())
        fitting = [module for module in versions if begins.match(PackageId.of(module).dotted_version)]
        if not fitting:
            return []
        if (marked := self._store.tree.marked_default(fitting[0])) in fitting:
            return [str(marked)]
        with_files = [module for module in fitting if self._store.tree.file(module)]
        return [max(with_files or fitting, key=lambda module: version_key(PackageId.of(module).version))]
