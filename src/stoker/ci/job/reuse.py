"""End a job without running it: the cache has it, or no changed file concerns it."""

import os
import tempfile
import time
from pathlib import Path

from stoker.ci.assignment import Assignment
from stoker.ci.cache.entry import CachedJob, Passed
from stoker.ci.cache.lookup import JobLookup
from stoker.ci.ingredients import JobIngredients, printable
from stoker.ci.job.products import Products
from stoker.ci.state.checkout import CheckoutState
from stoker.ci.state.digests import Digests
from stoker.ci.state.notes import LastPass
from stoker.schedule.events import Outcome
from stoker.store.cache.entry import CacheError, DamagedEntryError


def without_work(assignment: Assignment, state: CheckoutState) -> Outcome:
    Products(assignment, state).remove_own(keep=())
    state.notes.write(assignment.job.name, LastPass(above=state.notes.above(assignment.job)))
    return Outcome("cached", "no changed file concerns it")


def out_of_place(passed: Passed, state: CheckoutState) -> list[str]:
    return [path for path, content in passed.files.items() if state.digests.of(path) != content]


def from_cache(assignment: Assignment, ingredients: JobIngredients, hit: CachedJob, lookup: JobLookup) -> Outcome:
    job, passed, state = assignment.job, hit.passed, lookup.state
    lookup.cache.mark_used(hit)
    products = Products(assignment, state)
    products.remove_own(keep=passed.handed_on | passed.reports)
    if paths := out_of_place(passed, state):
        with tempfile.TemporaryDirectory(dir=state.folder) as scratch:
            _unpack_checked(hit, lookup, Path(scratch))
            if edited := lookup.edited_among(passed):  # during the download
                raise CacheError(f"{printable(edited[0])} was edited by hand")
            lookup.files_changed(paths)
            _put_in_place(Path(scratch), state.root, paths, set(passed.private))
    products.claim(passed.files)
    before = state.notes.of(job.name)
    note = LastPass(
        ingredients=ingredients,
        outputs=passed.handed_on,
        above=state.notes.above(job),
        footprint=passed.footprint if job.incremental else None,
        seconds=before.seconds if before and before.seconds else passed.seconds,
    )
    state.notes.write(job.name, note)
    return Outcome("cached", tests=passed.tests, warnings=passed.warnings, saved=passed.seconds or note.seconds)


def _unpack_checked(hit: CachedJob, lookup: JobLookup, into: Path) -> None:
    lookup.cache.unpack(hit, into)
    unpacked = Digests(into, Path(os.devnull))
    for path, content in hit.passed.files.items():
        if not _stays_inside(into, path) or unpacked.of(path) != content:
            raise DamagedEntryError(f"the cache entry is damaged: {path!r} is not as recorded")


def _stays_inside(root: Path, path: str) -> bool:
    plain = not path.startswith("/") and not {"..", ".git", ".stoker"}.intersection(path.split("/"))
    return plain and (root / path).parent.resolve().is_relative_to(root.resolve())


def _put_in_place(unpacked: Path, root: Path, paths: list[str], private: set[str]) -> None:
    """The files get the present time and the user's umask, as if they had just been made."""
    now = time.time_ns()  # the same for all, or make would take some for older than others
    allowed = _mode_of_new_files(unpacked)
    for path in paths:
        if not _stays_inside(root, path):
            raise CacheError(f"{path} is not restored: a link leads it out of the project")
        file = unpacked / path
        if not file.is_symlink():
            kind = 0o777 if file.stat().st_mode & 0o100 else 0o666
            file.chmod(kind & allowed & (0o700 if path in private else 0o777))
        os.utime(file, ns=(now, now), follow_symlinks=False)
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if (root / path).is_dir() and not (root / path).is_symlink():
            (root / path).rmdir()
        os.replace(file, root / path)


def _mode_of_new_files(folder: Path) -> int:
    """Asking for the umask would change it, under the threads that download."""
    probe = folder / ".stoker"
    probe.mkdir()
    return probe.stat().st_mode & 0o777
