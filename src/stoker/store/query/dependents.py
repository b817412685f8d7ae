"""Which installed dependents a new tree would break if it took an install's place."""

import os
import time
from collections.abc import Collection, Container, Iterator
from functools import cache
from itertools import chain, groupby
from pathlib import Path, PurePath
from typing import NamedTuple

from stoker.modules.model import Module, variable_suffix
from stoker.naming import PackageId
from stoker.store.links.loader import Loader
from stoker.store.manifest import Casualty
from stoker.store.query.loaded import added_paths, all_loaded, is_install, library_path
from stoker.store.query.references import Reference, TreeInPlace, references
from stoker.store.query.run_time import (
    code_of,
    is_reachable,
    names_asked_for,
    names_offered,
    names_on_paths,
    paths_asked_for,
)
from stoker.store.query.survey import Survey
from stoker.store.query.symbols import read_symbols
from stoker.system.files import walk


class Edition(NamedTuple):
    tree: Path  # where its files lie for now
    module: Module  # with the paths that it has in its place


class Succession:
    """One edition follows another at an install's path."""

    def __init__(self, install_dir: Path, earlier: Edition, later: Edition, carried: Collection[str] = ()) -> None:
        """`carried` names what the later tree will get from the earlier one."""
        self._install_dir, self._earlier, self._later = install_dir, earlier, later
        parts = (part for path in map(PurePath, carried) for part in (path, *path.parents[:-1]))
        borrowed = {str(part): earlier.tree / part for part in parts}
        self._before = TreeInPlace(install_dir, earlier.tree)
        self._after = TreeInPlace(install_dir, later.tree, borrowed)
        self._lost_symbols = _offered_in(earlier.tree, ignored=borrowed) - _offered_in(later.tree)
        self._lost_names = names_offered(earlier.tree, ignored=borrowed) - names_offered(later.tree)
        self._symbols, self._names_offered = cache(read_symbols), cache(names_offered)

    def takes_nothing_away(self) -> bool:
        earlier, later = self._earlier.module, self._later.module
        if self._lost_symbols or self._lost_names or {*earlier.loads} - {*later.loads}:
            return False
        paths = (path for path, _ in walk(self._earlier.tree, skip_shut=True) if "__pycache__" not in path)
        keeps_folders = {*added_paths([earlier])} <= {*added_paths([later])}
        return keeps_folders and all(self._after.has(path) or not self._before.has(path) for path in paths)

    def casualties(self, survey: Survey) -> Iterator[Casualty]:
        """Each dependent that would break, with the first thing that it would miss."""
        users = (link.user for _, link in survey.all_users(self._later.module.name))
        for user in (user for user in users if user in survey):
            install = survey.store.install_dir(user)
            before, after = (all_loaded(survey, user, each.module)[0] for each in (self._earlier, self._later))
            losses = chain(self._linked_losses(install, before, after), self._run_time_losses(install, before, after))
            if loss := next(losses, None):
                yield Casualty(user, *loss, time.time())

    def _linked_losses(self, install: Path, before: list[Module], after: list[Module]) -> Iterator[tuple[str, str]]:
        loader = Loader({"LD_LIBRARY_PATH": library_path(after)})
        earlier_loader = Loader({"LD_LIBRARY_PATH": library_path(before)})
        pairs = zip(references(install, earlier_loader), references(install, loader), strict=False)
        for file, group in groupby(pairs, key=lambda pair: pair[0].file):
            wanted = dict(group)
            yield from ((file, old.wanted) for old, new in wanted.items() if self._is_lost(old, new))
            served = list(filter(self._before.serves, wanted))
            if self._lost_symbols and any(reference.folders is not None for reference in served):
                others = [new for old, new in wanted.items() if old not in served]
                for symbol in sorted(self._symbols_missed(str(install / file), others, loader)):
                    yield file, symbol_in_words(symbol)

    def _run_time_losses(self, install: Path, before: list[Module], after: list[Module]) -> Iterator[tuple[str, str]]:
        if self._earlier.module not in before:  # it only built the dependent, and is not there when that runs
            return
        others = [Path(each.root) for each in after if each is not self._later.module and is_install(each.root)]
        off_the_paths = self._off_the_paths(before, after)
        variable = f"EBROOT{variable_suffix(PackageId.of(self._later.module.name).name)}"
        for file, code in code_of(install):
            for name in names_asked_for(code, self._lost_names | off_the_paths):
                if name in off_the_paths or not any(name in self._names_offered(other) for other in others):
                    yield file, name
            paths = (Reference(file, path) for path in paths_asked_for(code, self._install_dir, variable))
            yield from ((file, path.wanted) for path in paths if self._is_lost(path, path))

    def _is_lost(self, before: Reference, after: Reference) -> bool:
        return self._before.finds(before) and not self._after.finds(after)

    def _off_the_paths(self, before: list[Module], after: list[Module]) -> set[str]:
        """What is out of reach since a folder has left a search path, perhaps with the module that added it."""
        staying = {*added_paths(after), *(("PATH", folder) for folder in os.get_exec_path({}))}
        lost = names_on_paths((name, self._before.actual(path)) for name, path in {*added_paths(before)} - staying)
        return lost and lost - names_on_paths((name, self._after.actual(path)) for name, path in staying)

    def _symbols_missed(self, file: str, other_libraries: list[Reference], loader: Loader) -> frozenset[bytes]:
        missed = self._lost_symbols & symbols.needed if (symbols := read_symbols(file)) else frozenset()
        for library in other_libraries if missed else ():
            found = loader.find(library.wanted, library.folders or ())
            if found and (symbols := self._symbols(found)):
                missed -= symbols.offered
        return missed


def is_back(wanted: str, install_dir: Path, loaded: list[Module]) -> bool:
    """Whether a dependent that loads these modules has again what an install's rebuild took from it."""
    if os.path.isabs(wanted):
        return os.path.exists(wanted)
    if wanted in map(symbol_in_words, _offered_in(install_dir)):
        return True
    roots = (Path(module.root) for module in loaded if is_install(module.root))
    return is_reachable(wanted, added_paths(loaded)) and any(wanted in names_offered(root) for root in roots)


def symbol_in_words(symbol: bytes) -> str:
    return f"the symbol {symbol.decode(errors='replace')}"


def _offered_in(tree: Path, ignored: Container[str] = ()) -> frozenset[bytes]:
    named = (entry for path, entry in walk(tree, skip_shut=True) if ".so" in entry.name and path not in ignored)
    tables = (read_symbols(entry.path) for entry in named if entry.is_file(follow_symlinks=False))
    return frozenset().union(*(table.offered for table in tables if table))
