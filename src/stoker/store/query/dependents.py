"""Which installed dependents a new tree would break if it took an install's place."""

from collections.abc import Collection, Container, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path, PurePath

from stoker.errors import StokerError
from stoker.modules.model import AddPath
from stoker.store.links.loader import Loader
from stoker.store.query.references import Reference, TreeInPlace, references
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
        self._symbols = cache(read_symbols)

    def takes_nothing_away(self) -> bool:
        paths = (path for path, _ in walk(self._earlier, skip_shut=True) if "__pycache__" not in path)
        return not self._lost_symbols and all(self._after.has(path) or not self._before.has(path) for path in paths)

    def casualties(self, survey: Survey, module: str, ignored: Container[str] = ()) -> Iterator[tuple[str, str]]:
        """Each dependent that would break, with the first thing that it would miss."""
        users = (link.user for _, link in survey.all_users(module))
        for user in (user for user in users if user in survey and user not in ignored):
            # During a rebuild in place, the module leads to where the earlier tree was set aside.
            folders = library_path(survey, user)[0].replace(str(self._earlier), str(self._install_dir))
            if loss := next(self._losses(survey.store.install_dir(user), Loader({"LD_LIBRARY_PATH": folders})), None):
                yield user, loss

    def _losses(self, install: Path, loader: Loader) -> Iterator[str]:
        for file, group in groupby(references(install, loader), key=lambda reference: reference.file):
            wanted = list(group)
            served = list(filter(self._before.serves, wanted))
            yield from (f"its {file} needs {lost.wanted}" for lost in served if not self._after.serves(lost))
            if self._lost_symbols and any(reference.folders is not None for reference in served):
                others = [reference for reference in wanted if reference not in served]
                for symbol in sorted(self._symbols_missed(str(install / file), others, loader)):
                    yield f"its {file} needs the symbol {symbol.decode(errors='replace')}"

    def _symbols_missed(self, file: str, other_libraries: list[Reference], loader: Loader) -> frozenset[bytes]:
        missed = self._lost_symbols & symbols.needed if (symbols := read_symbols(file)) else frozenset()
        for library in other_libraries if missed else ():
            found = loader.find(library.wanted, library.folders or ())
            if found and (symbols := self._symbols(found)):
                missed -= symbols.offered
        return missed


def library_path(survey: Survey, module: str) -> tuple[str, bool]:
    """What loading a module puts on $LD_LIBRARY_PATH, and whether all that it loads could be read."""
    names, folders, is_whole = [module], [], True
    for name in names:
        try:
            loaded = survey.loading(name)
        except (StokerError, OSError):
            is_whole = False
            continue
        names += [other for other in (loaded.alias_of, *loaded.loads) if other and other not in names]
        added = (change for change in loaded.changes if isinstance(change, AddPath))
        folders += [change.path for change in added if change.name == "LD_LIBRARY_PATH"]
    return ":".join(folders), is_whole


def _offered_in(tree: Path, ignored: Container[str] = ()) -> frozenset[bytes]:
    named = (entry for path, entry in walk(tree, skip_shut=True) if ".so" in entry.name and path not in ignored)
    tables = (read_symbols(entry.path) for entry in named if entry.is_file(follow_symlinks=False))
    return frozenset().union(*(table.offered for table in tables if table))
