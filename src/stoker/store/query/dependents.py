"""Which installed dependents a new tree would break if it took an install's place."""

import os
import time
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path, PurePath

from stoker.errors import StokerError
from stoker.modules.model import AddPath, Module, variable_suffix
from stoker.naming import PackageId, visible_name
from stoker.store.links.loader import Loader
from stoker.store.manifest import Casualty
from stoker.store.query.references import Reference, TreeInPlace, references
from stoker.store.query.run_time import code_of, names_asked_for, names_offered, paths_asked_for
from stoker.store.query.survey import Survey
from stoker.store.query.symbols import read_symbols
from stoker.system.files import walk


class Succession:
    """One tree follows another at an install's path. Either may lie elsewhere for now."""

    def __init__(self, install_dir: Path, earlier: Path, later: Path, carried: Collection[str] = ()) -> None:
        """`carried` names what the later tree will get from the earlier one."""
        self._install_dir, self._earlier = install_dir, earlier
        borrowed = {str(part): earlier / part for path in map(PurePath, carried) for part in (path, *path.parents[:-1])}
        self._before, self._after = TreeInPlace(install_dir, earlier), TreeInPlace(install_dir, later, borrowed)
        self._lost_symbols = _offered_in(earlier, ignored=borrowed) - _offered_in(later)
        self._lost_names = names_offered(earlier, ignored=borrowed) - names_offered(later)
        self._symbols, self._names_offered = cache(read_symbols), cache(names_offered)

    def takes_nothing_away(self) -> bool:
        paths = (path for path, _ in walk(self._earlier, skip_shut=True) if "__pycache__" not in path)
        keeps_paths = (self._after.has(path) or not self._before.has(path) for path in paths)
        return not (self._lost_symbols or self._lost_names) and all(keeps_paths)

    def casualties(self, survey: Survey, module: str, will_load: Sequence[str]) -> Iterator[Casualty]:
        """Each dependent that would break, with the first thing that it would miss."""
        users = (link.user for _, link in survey.all_users(module))
        for user in (user for user in users if user in survey):
            # During a rebuild in place, the module leads to where the earlier tree was set aside.
            folders = library_path(all_loaded(survey, user)[0]).replace(str(self._earlier), str(self._install_dir))
            linked = self._linked_losses(survey.store.install_dir(user), Loader({"LD_LIBRARY_PATH": folders}))
            if loss := next(chain(linked, self._run_time_losses(survey, user, module, will_load)), None):
                yield Casualty(user, *loss, time.time())

    def _linked_losses(self, install: Path, loader: Loader) -> Iterator[tuple[str, str]]:
        for file, group in groupby(references(install, loader), key=lambda reference: reference.file):
            wanted = list(group)
            served = list(filter(self._before.serves, wanted))
            yield from ((file, lost.wanted) for lost in served if not self._after.serves(lost))
            if self._lost_symbols and any(reference.folders is not None for reference in served):
                others = [reference for reference in wanted if reference not in served]
                for symbol in sorted(self._symbols_missed(str(install / file), others, loader)):
                    yield file, symbol_in_words(symbol)

    def _run_time_losses(
        self, survey: Survey, user: str, module: str, will_load: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        """A module that only built the user is not there when that runs."""
        loaded = set(map(visible_name, survey.closure([user])))
        if visible_name(module) not in loaded:
            return
        others = loaded.union(survey.closure(name for name in will_load if name in survey)) - {visible_name(module)}
        variable = f"EBROOT{variable_suffix(PackageId.of(module).name)}"
        for file, code in code_of(survey.store.install_dir(user)):
            for name in names_asked_for(code, self._lost_names):
                if not any(name in self._names_offered(survey.store.install_dir(other)) for other in others):
                    yield file, name
            paths = (Reference(file, path) for path in paths_asked_for(code, self._install_dir, variable))
            yield from (path[:2] for path in paths if self._before.serves(path) and not self._after.serves(path))

    def _symbols_missed(self, file: str, other_libraries: list[Reference], loader: Loader) -> frozenset[bytes]:
        missed = self._lost_symbols & symbols.needed if (symbols := read_symbols(file)) else frozenset()
        for library in other_libraries if missed else ():
            found = loader.find(library.wanted, library.folders or ())
            if found and (symbols := self._symbols(found)):
                missed -= symbols.offered
        return missed


def all_loaded(survey: Survey, module: str) -> tuple[list[Module], bool]:
    """A module with all that it loads, upstream too, and whether all of them could be read."""
    names, found, is_whole = [module], [], True
    for name in names:
        try:
            loaded = survey.loading(name)
        except (StokerError, OSError):
            is_whole = False
            continue
        names += [other for other in (loaded.alias_of, *loaded.loads) if other and other not in names]
        found.append(loaded)
    return found, is_whole


def library_path(modules: list[Module]) -> str:
    added = (change for module in modules for change in module.changes if isinstance(change, AddPath))
    return ":".join(change.path for change in added if change.name == "LD_LIBRARY_PATH")


def provides(install_dir: Path, wanted: str) -> bool:
    """Whether an install has what a casualty missed."""
    if os.path.isabs(wanted):
        return os.path.exists(wanted)
    return wanted in names_offered(install_dir) or wanted in map(symbol_in_words, _offered_in(install_dir))


def symbol_in_words(symbol: bytes) -> str:
    return f"the symbol {symbol.decode(errors='replace')}"


def _offered_in(tree: Path, ignored: Container[str] = ()) -> frozenset[bytes]:
    named = (entry for path, entry in walk(tree, skip_shut=True) if ".so" in entry.name and path not in ignored)
    tables = (read_symbols(entry.path) for entry in named if entry.is_file(follow_symlinks=False))
    return frozenset().union(*(table.offered for table in tables if table))
