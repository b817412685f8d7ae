"""Gather what a package needs ahead of its build: an entry of a binary cache, or else its sources."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from msgspec import Struct

from stoker.errors import StokerError
from stoker.lifecycle.registry import files_needed
from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.schedule.channel import pack
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher

PARALLEL_DOWNLOADS = 6


class Supplies(Struct, frozen=True):
    files: tuple[tuple[Source, Path], ...] = ()
    cached: bytes | None = None


class Supplier(ExitStack):
    """Serves packages in the order in which they are asked for."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        super().__init__()
        self.settings = settings
        self.warn = warn
        self.fetcher = Fetcher(settings, warn)
        self.cached: dict[str, bytes] = {}  # packed entries, by module
        self._cache = None
        if settings.caches:
            from stoker.store.cache.restore import BinaryCache

            self._cache = BinaryCache(settings)

    def __enter__(self) -> Self:
        self.enter_context(self.fetcher)
        self._packages = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        self._downloads = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        self.callback(self._downloads.shutdown, cancel_futures=True)
        self.callback(self._packages.shutdown, cancel_futures=True)
        self.callback(self.fetcher.cancel)
        return self

    def look_up(self, specs: Iterable[Spec]) -> None:
        """Fill `cached`, since what is only restored should wait for what must be built."""
        if cache := self._cache:

            def find(spec: Spec) -> None:
                if entry := cache.find(spec, lambda refusal: self.warn(f"{spec.module} is built: {refusal}")):
                    self.cached[spec.module] = pack(entry)

            whole = (spec for spec in specs if spec.mode == "build")
            list(self._packages.map(find, (spec for spec in whole if not (self.settings.rebuild and spec.requested))))

    def order(self, spec: Spec) -> Future[Supplies]:
        return self._packages.submit(self._gather, spec)

    def _gather(self, spec: Spec) -> Supplies:
        if spec.module in self.cached:
            return Supplies(cached=self.cached[spec.module])
        downloads = [(source, self._downloads.submit(self.fetcher.fetch, source)) for source in files_needed(spec)]
        files, errors = [], []
        for source, download in downloads:
            try:
                files.append((source, download.result()))
            except StokerError as error:
                errors.append(error)
        # An easyblock may know other names or places for its sources, so `eb` gets a try of its own.
        if errors and spec.support.kind == "native":
            raise StokerError("\n".join(map(str, errors)))
        return Supplies(tuple(files))
