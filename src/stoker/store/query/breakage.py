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
from stoker.store.layout import LOSS_SUFFIX, RECORDS, flat_name, notes_dir
from stoker.store.links.audit import is_gpu_driver
from stoker.store.links.elf import read_elf
from stoker.store.links.loader import Loader
from stoker.store.manifest import Casualty
from stoker.store.prefix import Store
from stoker.store.query.dependents import Edition, is_back, symbol_in_words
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
        self._is_there = cache(self._look_for)
        self._losses: dict[str, float] = {}
        self._installed_at = cache(lambda module: installed_at(survey.store.root(module)))
        self._symbols = cache(read_symbols)
        notes = notes_dir(survey.store.settings).glob(f"*{LOSS_SUFFIX}")
        self._rollbacks = {note.name.removesuffix(LOSS_SUFFIX): note.stat().st_mtime for note in notes}

    def problems(self, module: str) -> list[str]:
        member = self._survey.member(module)
        if member.state != "installed":
            return []
        if member.manifest and member.manifest.host and not os.path.exists(program := member.manifest.host.path):
            return [f"it stands for the host's {program}, which is gone"]
        losses = (list(self.unmet(module)) or self._on_record(module)) if self._is_in_doubt(module) else []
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
        for name in self._loaded(module) if survey.member(module).manifest else ():
            if self._is_there(name):
                continue
            if any(link.used == name and link.is_loaded for link in survey.uses(module)):  # unless it was edited out
                yield f"it needs {name}, which is not installed"

    def _look_for(self, name: str) -> bool:
        survey = self._survey
        is_here = name in survey and survey.member(name).state not in ("no install", "no module")
        return is_here or survey.layers.installed(name) is not None

    def _needs(self, module: str) -> list[Need]:
        manifest = self._survey.member(module).manifest if module in self._survey else None
        return [need for need in manifest.needs if need.site_module is None] if manifest else []

    def _is_in_doubt(self, module: str) -> bool:
        below = [*self._loaded(module), *(need.module for need in self._needs(module))]
        installed = self._installed_at(module) if below else math.inf
        return any((self._losses.get(name) or self._last_loss(name)) >= installed for name in set(below))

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
        losses, pending, entered = self._losses, [module], set()
        while pending:
            name = pending[-1]
            if name in losses:
                pending.pop()
            elif name in entered:
                below = [losses.get(loaded, 0) for loaded in self._loaded(name)]
                losses[name] = max(self._serves_since(name), 0, *below)
            else:
                entered.add(name)
                pending += [loaded for loaded in self._loaded(name) if not (loaded in entered or loaded in losses)]
        return losses[module]

    def unmet(self, module: str, edition: Edition | None = None) -> Iterator[tuple[str, str]]:
        """Each file of an install, or of another edition of it, with a thing that it needs in vain."""
        survey, home = self._survey, self._survey.store.install_dir(module)
        root = edition.tree if edition else home
        loaded, is_whole = all_loaded(survey, module, edition.module if edition else None)
        loader = Loader({"LD_LIBRARY_PATH": library_path(loaded)})
        roots = (Path(each.root) for each in loaded if is_install(each.root))
        places = [survey.store.settings.software_dir, *roots]
        missed: dict[str, str] = {}
        for file, group in groupby(references(root, loader), key=lambda reference: reference.file):
            judged = (reference for reference in group if is_whole or reference.folders is None)
            judged = (each for each in judged if not (edition and each.wanted.startswith(f"{home}/")))
            absent = [reference.wanted for reference in judged if not _is_met(reference, root, loader, places)]
            for wanted in absent or (self._symbols_missed(str(root / file), loader, edition) if is_whole else ()):
                missed.setdefault(wanted, file)
        # What was known to be absent at the build, or lies somewhere in the install, is no breakage.
        known = " ".join(manifest.warnings) if (manifest := survey.member(module).manifest) else ""
        own = {entry.name for _, entry in walk(root, skip_shut=True)} if missed else set()
        for wanted, file in missed.items():
            if wanted not in own and f"{wanted} is needed" not in known:
                yield file, wanted

    def _symbols_missed(self, program: str, loader: Loader, edition: Edition | None) -> list[str]:
        """Of a library it can't be told, since the program that loads it may offer them."""
        elf = None if os.path.islink(program) else read_elf(program)
        if elf is None or elf.interpreter is None or (symbols := read_symbols(program)) is None:
            return []
        missed, pending, seen = symbols.needed, [(program, elf)], {program}
        for path, user in pending:
            for library in user.needed if missed else ():
                found = loader.find(library.value, loader.search_path(user, path) + loader.search_path(elf, program))
                if found and edition and found.startswith(f"{edition.module.root}/"):
                    found = str(edition.tree) + found.removeprefix(edition.module.root)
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
            since = (manifest and manifest.serves_since) or self._installed_at(module)
            return max(since, self._rollbacks.get(flat_name(module), 0)) if self._rollbacks else since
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


def installed_at(install_dir: str | Path) -> float:
    """Both stoker and `eb` write their records last."""
    for folder in (f"{install_dir}/{RECORDS}", install_dir):
        with suppress(OSError):
            return os.stat(folder).st_mtime
    return 0
