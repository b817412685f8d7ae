"""Installs that no longer work, because of what became of their dependencies."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path

from stoker.errors import StokerError
from stoker.plan.model import Need
from stoker.store.layout import RECORDS
from stoker.store.links.audit import is_gpu_driver
from stoker.store.links.elf import read_elf
from stoker.store.links.loader import Loader
from stoker.store.manifest import Casualty
from stoker.store.prefix import Store
from stoker.store.query.dependents import is_back, symbol_in_words
from stoker.store.query.loaded import all_loaded, is_install, library_path
from stoker.store.query.references import Reference, references
from stoker.store.query.survey import Survey
from stoker.store.query.symbols import read_symbols
from stoker.system.files import walk


class Breakage:
    """Looking at files is slow, so it is done only for an install with a dependency that was replaced after it."""

    def __init__(self, survey: Survey, *, thorough: bool = False) -> None:
        """`thorough`: also where a module that only built it is gone, which is common and mostly harmless."""
        self._survey = survey
        self._thorough = thorough
        self._loaded = cache(self._find_loaded)
        self._losses: dict[str, float] = {}
        self._installed_at = cache(lambda module: installed_at(survey.store.install_dir(module)))
        self._symbols = cache(read_symbols)

    def problems(self, module: str) -> list[str]:
        member = self._survey.member(module)
        if member.state != "installed":
            return []
        if member.manifest and member.manifest.host and not os.path.exists(program := member.manifest.host.path):
            return [f"it stands for the host's {program}, which is gone"]
        losses = (list(self._unmet(module)) or self._on_record(module)) if self._is_in_doubt(module) else []
        gone = (f"its {file} needs {wanted}, which is gone" for file, wanted in losses)
        return [*self._absent(module), *self._let_down_by_its_level(module), *gone]

    def _let_down_by_its_level(self, module: str) -> Iterator[str]:
        survey, manifest = self._survey, self._survey.member(module).manifest
        levels = survey.layers.levels if manifest and survey.store.levels else None
        if not (manifest and levels and (placement := levels.placement(module))):
            return
        if levels.is_shut(placement.level):
            yield f"it can't be loaded, as no module opens {placement.level}"
        elif (opener := levels.opener(placement.level)) and opener in survey:
            given, when = survey.closure([opener]), self._installed_at
            is_outdated = max(map(when, given)) > when(module)  # or else a hook left the load out
            for name in survey.left_to_its_level(module) if is_outdated else ():
                if name in survey and name not in given:
                    yield f"it needs {name}, which {opener} no longer loads"

    def _on_record(self, module: str) -> list[tuple[str, str]]:
        """What the rebuilds of its dependencies found. Finding that again would take too long."""
        survey = self._survey
        return [
            (casualty.file, casualty.wanted)
            for name in survey.closure([module])
            if (manifest := survey.member(name).manifest)
            for casualty in manifest.broke
            if casualty.module == module and is_unmended(survey.store, casualty)
            if not is_back(casualty.wanted, survey.store.install_dir(name), all_loaded(survey, module)[0])
        ]

    def _absent(self, module: str) -> Iterator[str]:
        """Only for its own installs does stoker know that a dependency is no module from elsewhere."""
        survey = self._survey
        for name in (need.module for need in self._needs(module) if not need.build_only):
            is_there = name in survey and survey.member(name).state not in ("no install", "no module")
            if is_there or survey.layers.installed(name):
                continue
            if any(link.used == name and link.is_loaded for link in survey.uses(module)):  # unless it was edited out
                yield f"it needs {name}, which is not installed"

    def _needs(self, module: str) -> list[Need]:
        manifest = self._survey.member(module).manifest if module in self._survey else None
        return [need for need in manifest.needs if need.site_module is None] if manifest else []

    def _is_in_doubt(self, module: str) -> bool:
        below = [*self._loaded(module), *(need.module for need in self._needs(module))]
        installed = installed_at(self._survey.store.install_dir(module)) if below else math.inf
        return any(self._last_loss(name) >= installed for name in below)

    def _find_loaded(self, module: str) -> list[str]:
        if module not in self._survey:
            with suppress(StokerError, OSError):
                upstream = self._survey.layers.upstream_module(module)
                return [*filter(None, [upstream.alias_of]), *upstream.loads] if upstream else []
            return []
        member = self._survey.member(module)
        if member.alias_of:
            return [member.alias_of]
        if member.manifest:
            return [need.module for need in self._needs(module) if not need.build_only]
        return self._survey.named_in_file_of(module)

    def _last_loss(self, module: str) -> float:
        """When a module, or anything that it loads, last lost something that a dependent may use."""
        pending, entered = [module], set()
        while pending:
            name = pending[-1]
            if name in entered or name in self._losses:
                below = (self._losses.get(loaded, 0) for loaded in self._loaded(name))
                if name not in self._losses:
                    self._losses[name] = max(self._serves_since(name), 0, *below)
                pending.pop()
            else:
                entered.add(name)
                pending += [loaded for loaded in self._loaded(name) if loaded not in entered]
        return self._losses[module]

    def _unmet(self, module: str) -> Iterator[tuple[str, str]]:
        survey, root = self._survey, self._survey.store.install_dir(module)
        loaded, is_whole = all_loaded(survey, module)
        loader = Loader({"LD_LIBRARY_PATH": library_path(loaded)})
        roots = (Path(each.root) for each in loaded if is_install(each.root))
        places = [survey.store.settings.software_dir, *roots]
        missed: dict[str, str] = {}
        for file, group in groupby(references(root, loader), key=lambda reference: reference.file):
            judged = (reference for reference in group if is_whole or reference.folders is None)
            absent = [reference.wanted for reference in judged if not _is_met(reference, root, loader, places)]
            for wanted in absent or (self._symbols_missed(str(root / file), loader) if is_whole else ()):
                missed.setdefault(wanted, file)
        # What was known to be absent at the build, or lies somewhere in the install, is no breakage.
        known = " ".join(manifest.warnings) if (manifest := survey.member(module).manifest) else ""
        own = {entry.name for _, entry in walk(root, skip_shut=True)} if missed else set()
        for wanted, file in missed.items():
            if wanted not in own and f"{wanted} is needed" not in known:
                yield file, wanted

    def _symbols_missed(self, program: str, loader: Loader) -> list[str]:
        """Of a library it can't be told, since the program that loads it may offer them."""
        elf = None if os.path.islink(program) else read_elf(program)
        if elf is None or elf.interpreter is None or (symbols := read_symbols(program)) is None:
            return []
        missed, pending, seen = symbols.needed, [(program, elf)], {program}
        for path, user in pending:
            for library in user.needed if missed else ():
                found = loader.find(library.value, loader.search_path(user, path) + loader.search_path(elf, program))
                if found is None or (offer := self._symbols(found)) is None:
                    return []
                missed -= offer.offered
                if found not in seen and (loaded := read_elf(found)):
                    seen.add(found)
                    pending.append((found, loaded))
        return [symbol_in_words(min(missed))] if missed else []

    def _serves_since(self, module: str) -> float:
        survey = self._survey
        if module in survey:
            manifest = survey.member(module).manifest
            return (manifest and manifest.serves_since) or installed_at(survey.store.install_dir(module))
        if upstream := survey.layers.upstream_file(module):
            return os.stat(upstream).st_mtime
        return math.inf if self._thorough else 0


def _is_met(reference: Reference, root: Path, loader: Loader, places: list[Path]) -> bool:
    """A path counts only below one of the `places`, which hold installs."""
    if reference.folders is not None:
        return is_gpu_driver(reference.wanted) or loader.find(reference.wanted, reference.folders) is not None
    path = Path(os.path.normpath(reference.wanted))
    is_anothers = any(map(path.is_relative_to, places)) and not path.is_relative_to(root)
    return not is_anothers or os.path.exists(reference.wanted)


def is_unmended(store: Store, casualty: Casualty) -> bool:
    """False once it has been built again, edited or removed."""
    root = store.install_dir(casualty.module)
    with suppress(OSError):
        return max(installed_at(root), (root / casualty.file).lstat().st_mtime) < casualty.since
    return False


def installed_at(install_dir: Path) -> float:
    """Both stoker and `eb` write their records last."""
    for folder in (f"{install_dir}/{RECORDS}", install_dir):
        with suppress(OSError):
            return os.stat(folder).st_mtime
    return 0
