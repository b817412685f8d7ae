"""Fetch each source once, for any number of threads, and let all of them be cancelled at once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from stoker.errors import Fault, StokerError, in_words
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources.errand import Errand
from stoker.sources.fetched import Fetched
from stoker.sources.git.repository import Git
from stoker.sources.shelf import Shelf
from stoker.sources.wanted import Wanted
from stoker.system.http.retry import CancelledError, Patience

if TYPE_CHECKING:
    from stoker.sources.remote import Remote


class Fetcher:
    """One for all threads. `warn` hears of files that were set aside, and `downloaded` holds those that are new."""

    def __init__(
        self, settings: Settings, warn: Callable[[str], None] | None = None, patience: Patience | None = None
    ) -> None:
        self.downloaded: set[Path] = set()
        self._settings = settings
        self._shelf = Shelf(settings)
        self._warn = warn or (lambda text: None)
        self._cancelled = threading.Event()
        self._patience = patience or Patience(timeout=settings.download_timeout)
        self._remote: Remote | None = None
        self._changed = threading.Condition()
        self._workers: dict[Source, threading.Thread] = {}
        self._outcomes: dict[Source, Fetched | BaseException] = {}
        self._expected: defaultdict[str, list[Source]] = defaultdict(list)  # by file name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        for worker in list(self._workers.values()):
            worker.join(0.1)  # long enough to stop git and tidy up; a silent server is not waited for
        if self._remote and not any(worker.is_alive() for worker in self._workers.values()):
            self._remote.close()

    def cancel(self) -> None:
        """Make every unfinished `fetch` raise at once. What was downloaded so far is continued by the next run."""
        self._cancelled.set()
        with self._changed:
            self._changed.notify_all()

    def expect(self, sources: Iterable[Source]) -> None:
        """Tell it all that the run needs, since sources with one file name bear on each other."""
        for source in dict.fromkeys(sources):
            self._expected[source.filename].append(source)

    def with_urls(self, source: Source) -> Source:
        """A recipe may give no URL for a file that another of its parts, or a dependency, downloads."""
        if source.urls or source.git:
            return source
        twins = [other for other in self._expected[source.filename] if other.urls and other.owner == source.owner]
        checked_alike = [twin for twin in twins if any(source.checksums) and twin.checksums == source.checksums]
        twins = checked_alike or [twin for twin in twins if twin.version in ("", source.version)]
        if not twins or (not any(source.checksums) and len({tuple(twin.download_urls()) for twin in twins}) > 1):
            return source
        twin = twins[0]
        return replace(source, urls=twin.urls, url_endings=twin.url_endings, download_filename=twin.download_filename)

    def locate(self, source: Source) -> Path | None:
        """The copy that `fetch` gave, or else the one that it would try."""
        outcome = self._outcomes.get(source)
        return outcome.path if isinstance(outcome, Fetched) else self._shelf.locate(self.with_urls(source))

    def fetch(self, source: Source, env: Mapping[str, str] | None = None) -> Fetched:
        """`env` is for git, by default this process's."""
        # The work has a thread of its own, because nothing can interrupt a look-up of a name or a silent socket.
        with self._changed:
            if source not in self._workers and not self._cancelled.is_set():
                self._workers[source] = threading.Thread(target=self._work, args=(source, env), daemon=True)
                self._workers[source].start()
            self._changed.wait_for(lambda: source in self._outcomes or self._cancelled.is_set())
        outcome = self._outcomes.get(source, CancelledError())
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _work(self, source: Source, env: Mapping[str, str] | None) -> None:
        outcome: Fetched | BaseException
        try:
            git = Git(env, self._cancelled, offline=self._settings.offline)
            wanted = Wanted(self.with_urls(source), self._settings, git, self._expected[source.filename])
            errand = Errand(wanted, self._shelf, self._settings, self._warn)
            outcome = errand.from_disk() or errand.from_elsewhere(self._origins(), self._cancelled)
            if errand.has_downloaded:
                self.downloaded.add(outcome.path)
        except OSError as error:
            outcome = StokerError(f"can't get {source.filename}: {in_words(error)}", fault=Fault.NO_SOURCE)
        except BaseException as error:
            outcome = error
        with self._changed:
            self._outcomes[source] = outcome
            self._changed.notify_all()

    def _origins(self) -> "Remote":
        from stoker.sources.remote import Remote

        with self._changed:
            self._remote = self._remote or Remote(self._settings, self._patience, self._cancelled)
            return self._remote
