"""Which programs of an install came ready-made. The link audit is lenient with those alone."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from stoker.actions import Action, Run
from stoker.builders.run_path import own_entries
from stoker.install.link_check import ExcusedFiles
from stoker.install.workspace import Workspace
from stoker.lifecycle.build import PhaseWork
from stoker.phases import Phase
from stoker.store.links.elf import fingerprint, read_elf
from stoker.system.atomic import replace_file
from stoker.system.files import read_if_there

COMPILER_CALL = (
    r"(?:^|[;&|(\n]|\b(?:do|then|else)\s)\s*(?:\w+=\S*\s+)*"
    r"(?:\$\{?(?:MPI)?(?:CC|CXX|FC|F77|F90)\}?|(?:\S*/)?(?:g?cc|[gc]\+\+|gfortran|clang(?:\+\+)?|nvcc|mpi(?:cc|cxx|f\w+)"
    r"|g?make|ninja|cmake --build|cargo|go (?:build|install))(?:-[\d.]+)?)(?![^\s;&|)])"
)


class Origins(Struct):
    installing_prebuilt: bool
    is_prebuilt: dict[str, bool] = {}  # by fingerprint, which moving, stripping and patchelf leave alone


class Provenance:
    """A program is what the step was in which it first appeared. Files are read only between steps of two kinds."""

    def __init__(self, workspace: Workspace, *, starts_prebuilt: bool) -> None:
        """`starts_prebuilt` tells of the files that are there already."""
        self._workspace, self._starts_prebuilt = workspace, starts_prebuilt
        self._file = workspace.scratch_dir / "origins.json"  # for a resumed build
        self._fingerprints: dict[tuple[str, int, int], str | None] = {}
        # A step may install from the build folder what one of the other kind left there. Extensions never do, and
        # there may be hundreds of them.
        self._watches_sources = True
        saved = read_if_there(self._file)
        self._origins = msgspec.json.decode(saved, type=Origins) if saved else Origins(starts_prebuilt)

    def before(self, action: Action, phase: PhaseWork) -> None:
        prebuilt = phase.prebuilt and not (isinstance(action, Run) and re.search(COMPILER_CALL, action.command))
        self._watches_sources &= phase.name != Phase.EXTENSIONS
        if prebuilt != self._origins.installing_prebuilt:
            self._note(self._workspace.install_dir)
            if self._watches_sources:
                self._note(self._workspace.build_dir)
            self._origins.installing_prebuilt = prebuilt
            replace_file(self._file, msgspec.json.encode(self._origins), locked=True)

    def excused(self, also: Iterable[str]) -> ExcusedFiles:
        root, origins = self._workspace.install_dir, self._origins
        programs = self._note(root) if origins.installing_prebuilt or any(origins.is_prebuilt.values()) else {}
        if not self._starts_prebuilt:  # or such a link may be an earlier build's
            programs = {path: is_prebuilt and not _was_linked_for(root, path) for path, is_prebuilt in programs.items()}
        if programs and all(programs.values()):
            return ExcusedFiles(everything=True)
        prebuilt = (os.path.relpath(path, root) for path, is_prebuilt in programs.items() if is_prebuilt)
        return ExcusedFiles(files=tuple(sorted({*prebuilt, *also})))

    def _note(self, root: Path) -> dict[str, bool]:
        origins = self._origins
        return {
            path: origins.is_prebuilt.setdefault(mark, origins.installing_prebuilt)
            for path, mark in self._programs(root)
        }

    def _programs(self, root: Path) -> Iterator[tuple[str, str]]:
        for folder, _, names in os.walk(root):
            for path in (f"{folder}/{name}" for name in names):
                try:
                    status = os.lstat(path)
                except OSError:
                    continue
                version = (path, status.st_size, status.st_ctime_ns)
                if version not in self._fingerprints:
                    self._fingerprints[version] = fingerprint(path) if stat.S_ISREG(status.st_mode) else None
                if mark := self._fingerprints[version]:
                    yield path, mark


def _was_linked_for(install: Path, program: str) -> bool:
    """Whether it has the wrappers' RPATH. That tells where no command does: in a script, in `eb`, in Julia's Pkg."""
    entries = (elf.rpath or elf.runpath) if (elf := read_elf(program)) else None
    return entries is not None and set(own_entries(install)) <= set(entries.value.split(":"))
