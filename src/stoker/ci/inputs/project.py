"""The folder of a pipeline: its files as the run began, and stoker's own state in `.stoker`."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from stoker.ci import patterns
from stoker.ci.inputs import git
from stoker.ci.inputs.digests import Digests
from stoker.ci.inputs.listings import Listings
from stoker.ci.model import Job, Pipeline
from stoker.errors import InputError
from stoker.settings import Settings
from stoker.system.lock import hold

PIPELINE_MARK = "PIPELINE_DIR"  # in the environment of every job
PLACEHOLDERS = (".gitignore", ".gitkeep", ".keep")  # all that git sees of a folder of data


def state_dir(root: Path) -> Path:
    return root / ".stoker"


@contextmanager
def only_run(root: Path, say: Callable[[str], None]) -> Iterator[None]:
    """Two runs in one checkout would overwrite each other's outputs, so the second waits."""
    state_dir(root).mkdir(exist_ok=True)
    (state_dir(root) / ".gitignore").write_text("*\n")

    def on_wait(_holder: str) -> None:
        if os.environ.get(PIPELINE_MARK) == str(root):
            raise InputError("a job cannot run the pipeline of its own folder")
        say(f"waiting for another run in {root}")

    with hold(state_dir(root) / "lock", on_wait):
        yield


def file_name(job: str) -> str:
    """A job's name as the name of a file. A matrix can put any text into it."""
    plain = re.sub(r"[^\w.+]+", "-", job).strip("-")[:80]
    return plain if plain == job else f"{plain}-{hashlib.sha256(job.encode()).hexdigest()[:6]}"


def _without(files: patterns.FileSet, gone: set[str]) -> patterns.FileSet:
    return patterns.FileSet([path for path in files.paths if path not in gone]) if gone else files


def _products(files: patterns.FileSet, jobs: Iterable[Job]) -> set[str]:
    return set().union(*(files.matching(wanted) for job in jobs for wanted in (job.outputs, job.reports)))


class Project:
    def __init__(self, pipeline: Pipeline, settings: Settings, base: str | None) -> None:
        self.pipeline = pipeline
        self.root = pipeline.root
        self.state = state_dir(self.root)
        self.settings = settings
        self.base = base
        self.digests = Digests(self.root, self.state / "digests")
        self.listings = Listings(self.state)
        self._first_digests: dict[str, str] = {}
        self._listing_of: dict[object, str] = {}

    def _list_visible(self) -> patterns.FileSet:
        """Less what stoker itself writes, where that lies inside the project."""
        settings = self.settings
        places = (settings.prefix, settings.log_dir, settings.history, settings.junit, settings.html, *settings.caches)
        resolved = (Path(place).resolve() for place in (*places, settings.index_dir) if place)
        own = [glob.escape(str(path.relative_to(self.root))) for path in resolved if self.root in path.parents]
        files = patterns.FileSet(git.visible_files(self.root))
        return _without(files, files.matching(own))

    @cached_property
    def _visible(self) -> patterns.FileSet:
        return self._list_visible()

    @cached_property
    def _sources(self) -> patterns.FileSet:
        return self._less_products(self._visible)

    def _less_products(self, files: patterns.FileSet) -> patterns.FileSet:
        made = _products(files, self.pipeline.jobs.values())
        return _without(files, made and made - self.tracked)

    def undeclared_files(self) -> list[str]:
        """Those that appeared since the run began, and would make the next one run again."""
        return sorted(set(self._less_products(self._list_visible()).paths).difference(self._visible.paths))

    @cached_property
    def tracked(self) -> set[str]:
        return git.tracked_files(self.root)

    @cached_property
    def _changed(self) -> set[str] | None:
        changed = git.changed_since(self.root, self.base)
        return None if changed is None else self._sources.matching([glob.escape(path) for path in changed])

    def changed_files(self, job: Job) -> list[str]:
        if job.changed is None:
            return []
        concerning = self._sources.matching(job.changed)
        return sorted(concerning if self._changed is None else concerning & self._changed)

    def listing_of(self, job: Job) -> str:
        """The name under which `listings` has the job's inputs, as they were when the run began."""
        above = [other for other in self.pipeline.with_needs(set(job.needs)) if other.products]
        # With the default inputs, only the few jobs whose outputs git tracks make a difference.
        above = [other for other in above if job.inputs is not None or self._sources.matching(other.outputs)]
        kind = (job.inputs, job.changed, job.inputs and job.products, tuple(other.name for other in above))
        if kind not in self._listing_of:
            self._listing_of[kind] = self.listings.add(self._inputs(job, above))
        return self._listing_of[kind]

    def _inputs(self, job: Job, above: list[Job]) -> dict[str, str]:
        """Without what the job makes, unless git tracks it, and without its needs' outputs, which count as such."""
        files = self._sources if job.inputs is None else self._named_inputs(job, job.inputs, above)
        fed = set().union(*(files.matching(other.outputs) for other in above))
        paths = [path for path in files.paths if path not in fed] if fed else files.paths
        known = self._first_digests
        known |= self.digests.of_inputs(path for path in paths if path not in known)
        return {path: known[path] for path in paths}

    def _named_inputs(self, job: Job, inputs: tuple[str, ...], above: list[Job]) -> patterns.FileSet:
        """An ignored file counts where a pattern matches no other."""
        found = self._visible.matching(inputs)
        for pattern in inputs:
            seen = (path for path in self._visible.of(pattern) if not path.endswith(PLACEHOLDERS))
            if not pattern.startswith("!") and not any(seen):
                found.update(path for path in patterns.on_disk(self.root, [pattern]) if patterns.matches(inputs, path))
        found |= self._in_linked_folders(found, inputs, set())
        files = patterns.FileSet(sorted(found))
        made = _products(files, [job, *above])
        return patterns.FileSet(sorted((found - (made and made - self.tracked)).union(self.changed_files(job))))

    def _in_linked_folders(self, paths: set[str], inputs: tuple[str, ...], entered: set[Path]) -> set[str]:
        known, found = self._first_digests, set()
        known |= self.digests.of_inputs(paths.difference(known))
        for link in sorted(path for path in paths if known[path].startswith("link")):
            target = Path(os.path.realpath(self.root / link))
            if target.is_dir() and target not in entered and not (self.root / link).is_relative_to(target):
                entered.add(target)
                inner = {path for path in patterns.inside(self.root, link) if patterns.matches(inputs, path)}
                found |= inner | self._in_linked_folders(inner, inputs, entered)
        return found

    def unmatched_inputs(self, job: Job) -> list[str]:
        """Likely typos, which would keep the job cached for ever."""
        unseen = [
            pattern
            for pattern in job.inputs or ()
            if not (pattern.startswith("!") or self._visible.of(pattern) or patterns.on_disk(self.root, [pattern]))
        ]
        return [] if unseen and any(other.outputs for other in self.pipeline.with_needs(set(job.needs))) else unseen

    def refuse_ways_out(self, job: Job) -> None:
        for pattern in job.products:
            folder = patterns.WILDCARD.split(pattern.removeprefix("!"))[0].rpartition("/")[0]
            if not (self.root / folder).resolve().is_relative_to(self.root):
                cause = f"{pattern!r} of the job {job.group!r} lies outside the project, by way of a link"
                raise InputError(cause, file=self.pipeline.file, line=job.line)

    @cached_property
    def revision(self) -> str:
        """The commit, and a hash of whatever was edited since, so that a fix is never taken for flakiness."""
        commit, edited = git.head(self.root)
        inside = self._sources.matching([glob.escape(path) for path in edited])
        edited = [*inside.union(self.tracked.intersection(edited))] if commit else self._sources.paths
        if not edited:
            return commit or "empty"
        digest = hashlib.sha256(ascii(self.digests.of_inputs(sorted(edited))).encode()).hexdigest()[:8]
        return f"{commit}+{digest}" if commit else digest
