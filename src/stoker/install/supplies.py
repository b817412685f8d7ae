"""Gather a package's sources ahead of its build."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from msgspec import Struct

from stoker.errors import StokerError
from stoker.lifecycle.registry import files_needed
from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher

PARALLEL_DOWNLOADS = 6


class Supplies(Struct, frozen=True):
    files: tuple[tuple[Source, Path], ...] = ()


class Supplier(ExitStack):
    """Serves packages in the order in which they are asked for."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        super().__init__()
        self.fetcher = Fetcher(settings, warn)

    def __enter__(self) -> Self:
        self.enter_context(self.fetcher)
        self._packages = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        self._downloads = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        self.callback(self._downloads.shutdown, cancel_futures=True)
        self.callback(self._packages.shutdown, cancel_futures=True)
        self.callback(self.fetcher.cancel)
        return self

    def fetch(self, source: Source) -> Future[Path]:
        return self._downloads.submit(self.fetcher.fetch, source)

    def order(self, spec: Spec) -> Future[Supplies]:
        return self._packages.submit(self._gather, spec)

    def _gather(self, spec: Spec) -> Supplies:
        downloads = [(source, self.fetch(source)) for source in files_needed(spec)]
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
