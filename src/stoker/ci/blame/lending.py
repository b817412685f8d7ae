"""What a work tree gets of the files that git does not have: environments and data, but nothing that was built."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from stoker.ci import patterns
from stoker.ci.blame.copying import Rehoming
from stoker.ci.blame.work_tree import WorkTree, edited_files, ignored_files
from stoker.ci.model import Pipeline
from stoker.ci.state.byproducts import left_by_jobs
from stoker.ci.state.claims import Claims
from stoker.ci.state.folder import state_dir
from stoker.settings import Settings
from stoker.system.files import walk

LARGEST_COPY, MOST_COPIED_FILES = 32 * 2**20, 2000  # of one ignored file or folder; a larger one is lent
LARGEST_DATA_COPY = 2**30  # where nothing can be lent
_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", "envs", ".package-lock.json", ".bin")
_BUILT = re.compile(
    r"(?:^|/)(?:CMakeCache\.txt|build\.ninja|config\.status|CACHEDIR\.TAG|_?build|dist|target|bazel-[^/]*)(?:/|$)"
    r"|\.(?:o|a|so(?:\.[\d.]+)?|lo|la|mod|pyc|class|rlib)$"
)


class Loans:
    """Found once, and given to each tree."""

    def __init__(self, top: Path, pipeline: Pipeline, settings: Settings) -> None:
        self._root = pipeline.root
        self._claims = Claims(state_dir(self._root))
        self._products = [each for job in pipeline.jobs.values() for each in patterns.wanted(job.products)]
        self._left = patterns.FileSet(sorted(left_by_jobs(self._root)))
        own = (*settings.caches, settings.index_dir, settings.prefix, settings.build_dir, settings.signing_key)
        self.writable = _outermost([Path(place) for place in own if place and "://" not in str(place)], top)
        self.environments = _outermost([Path(sys.prefix)], top)
        self._large: list[Path] = []
        self.copied: list[Path] = []
        for path in ignored_files(top):
            if path.name in patterns.BYPRODUCTS or any(map(path.is_relative_to, (*self.writable, *self.environments))):
                continue
            is_environment = any(os.path.lexists(path / sign) for sign in _OF_AN_ENVIRONMENT)
            if self._is_made(path, outputs_only=is_environment):
                continue
            if is_environment:
                self.environments.append(path)
            elif (size := _size_unless_built(path)) is not None:
                (self.copied if size <= LARGEST_COPY else self._large).append(path)
        self.read_only = [*self.environments, *self._large]

    def _is_made(self, path: Path, *, outputs_only: bool) -> bool:
        if not path.is_relative_to(self._root):
            return False
        name = str(path.relative_to(self._root))
        holds_products = any(patterns.fixed_start(each).startswith(f"{name}/") for each in self._products)
        is_product = holds_products or patterns.matches(self._products, name)
        if outputs_only:  # a tool may keep a cache inside its environment
            return is_product or bool(self._left.at(f"{name}/pyvenv.cfg"))
        return is_product or bool(self._left.at(name))

    def edits(self, repository: Path) -> list[Path]:
        """A person's, and not what the jobs made."""
        lent = (*self.writable, *self.read_only)
        files = (file for file in edited_files(repository) if not any(map(file.is_relative_to, lent)))
        names = {file: os.path.relpath(file, self._root) for file in files}
        return [file for file, name in names.items() if not (self._claims.contents(name) or self._left.at(name))]

    def mount_into(self, tree: WorkTree) -> dict[Path, Path]:
        """Gives the mounts to make, each onto its empty place."""
        for path, target in _free_places(tree, self.copied):
            if path.is_dir() and not path.is_symlink():
                shutil.copytree(path, target, symlinks=True)
            else:
                shutil.copy2(path, target, follow_symlinks=False)
        mounts = tree.objects | dict(_free_places(tree, [*self.read_only, *self.writable]))
        for path, target in mounts.items():
            target.mkdir(parents=True, exist_ok=True) if path.is_dir() else target.touch()
        return mounts

    def copy_into(self, tree: WorkTree, check: Callable[[], None]) -> list[Path]:
        """In place of mounts, since a link could be written through. Gives the places of the large copies."""
        rehoming = Rehoming(tree.top, tree.folder, self.writable)
        for path, target in _free_places(tree, [*self.copied, *self._large_copies]):
            rehoming.copy(path, target, check)
        return list(filter(None, map(tree.place_for, self._large_copies)))

    @cached_property
    def _large_copies(self) -> list[Path]:
        return [*self.environments, *(path for path in self._large if is_smaller(path, LARGEST_DATA_COPY))]


def is_smaller(path: Path, limit: int) -> bool:
    files = (entry.path for _, entry in walk(path, skip_shut=True)) if path.is_dir() else [str(path)]
    sizes = (max(os.lstat(file).st_size, 4096) for file in files)
    return all(total <= limit for total in accumulate(sizes))


def _outermost(places: list[Path], top: Path) -> list[Path]:
    inside = {place for place in map(Path.resolve, places) if top in place.parents and place.exists()}
    return sorted(place for place in inside if inside.isdisjoint(place.parents))


def _free_places(tree: WorkTree, paths: list[Path]) -> Iterator[tuple[Path, Path]]:
    for path in paths:
        if (target := tree.place_for(path)) and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            yield path, target


def _size_unless_built(path: Path) -> float | None:
    """What was compiled from the user's sources would stand in for the commit's. None for that, and for a socket."""
    if _BUILT.search(path.name) or not os.access(path, os.R_OK):
        return None
    if path.is_symlink():
        return 0
    if not path.is_dir():
        return path.stat().st_size if path.is_file() and not _is_program(path) else None
    size = 0
    for count, (name, entry) in enumerate(walk(path, skip_shut=True)):
        if count > MOST_COPIED_FILES:
            return float("inf")
        if entry.is_file(follow_symlinks=False):
            if not name.endswith(".pyc") and (_BUILT.search(entry.name) or _is_program(Path(entry.path))):
                return None
            size += entry.stat().st_size
    return size


def _is_program(file: Path) -> bool:
    if not os.access(file, os.X_OK | os.R_OK):
        return False
    with file.open("rb") as opened:
        return opened.read(4) == b"\x7fELF"
