"""Let a test job's rerun start without what its first run left. Other jobs and people share the checkout."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from stoker.ci.inputs import git
from stoker.ci.job.products import Products
from stoker.ci.job.rescue import WriteLog
from stoker.results.leftovers import Leftovers, NoFreshStartError
from stoker.system.tracing.trace import is_among


class FreshStart:
    def __init__(self, products: Products, writes: WriteLog, scratch: Path) -> None:
        self._products, self._writes, self._scratch = products, writes, scratch
        self._root = products.root
        self._start = os.fsencode(os.path.realpath(self._root)) + b"/"
        self._leftovers = Leftovers(self._root, scratch, unseen=(".git", scratch.parent.name))

    @contextmanager
    def __call__(self) -> Iterator[None]:
        trace = self._writes.as_trace()
        if not trace.is_complete:  # nothing tells the files of a job that is not watched from a person's
            yield
            return
        edited = [path for path in git.differing(self._root, "HEAD") or () if self._wrote(path, trace.written)]
        if tracked := edited and git.tracked_files(self._root).intersection(edited):
            raise NoFreshStartError(f"the first run changed {min(tracked)}, which git tracks")
        has_company = any(each != self._scratch for each in self._scratch.parent.glob("job-*"))
        with self._leftovers.set_aside(partial(self._is_own, trace.written, has_company)):
            yield

    def _wrote(self, path: str, written: set[bytes]) -> bool:
        return is_among(self._start + os.fsencode(path), written)

    def _is_own(self, written: set[bytes], has_company: bool, path: str, is_folder: bool) -> bool:
        """Watching does not show who makes a folder, and another job may be about to write into an empty one."""
        if not is_folder:
            return self._wrote(path, written)
        if not has_company:
            return True
        products, inside = self._products, self._start + os.fsencode(path) + b"/"
        named = set(products.state.listings.get(products.assignment.not_sources) or ()) - set(products.job.products)
        is_shared = any(f"{pattern}/".startswith(f"{path}/") for pattern in named)
        return not is_shared and any(location.startswith(inside) for location in written)
