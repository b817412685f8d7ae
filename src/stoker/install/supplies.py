"""Gather a package's sources ahead of its build."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from msgspec import Struct

from stoker.errors import StokerError
from stoker.execute.environment import Catalogue
from stoker.lifecycle.registry import files_needed
from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources.errand import MistakableError
from stoker.sources.fetch import Fetcher
from stoker.sources.fetched import Fetched
from stoker.store.prefix import Store
from stoker.store.upstream import Layers

PARALLEL_DOWNLOADS = 6


class Supplies(Struct, frozen=True):
    files: tuple[tuple[Source, Fetched], ...] = ()


class Supplier(ExitStack):
    """Serves packages in the order in which they are asked for."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        super().__init__()
        self.fetcher = Fetcher(settings, warn)
        self._settings = settings

    def __enter__(self) -> Self:
        self.enter_context(self.fetcher)
        self._packages = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        self._downloads = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        self.callback(self._downloads.shutdown, cancel_futures=True)
        self.callback(self._packages.shutdown, cancel_futures=True)
        self.callback(self.fetcher.cancel)
        return self

    def fetch(self, source: Source, env: Mapping[str, str] | None = None) -> Future[Fetched]:
        return self._downloads.submit(self.fetcher.fetch, source, env)

    def order(self, spec: Spec) -> Future[Supplies]:
        """They are empty if the fetch must wait for the recipe's `source_deps`. Then the worker calls `gather`."""
        return self._packages.submit(self.gather, spec, may_put_off=bool(spec.recipe.source_dependencies))

    def gather(self, spec: Spec, *, may_put_off: bool = False) -> Supplies:
        env = fetching_environment([spec], self._settings)
        downloads = {source: self.fetch(source, env) for source in files_needed(spec)}
        files: dict[Source, Fetched] = {}
        errors: dict[Source, StokerError] = {}
        for source, download in downloads.items():
            try:
                files[source] = download.result()
            except StokerError as error:
                errors[source] = error
        if may_put_off and errors and all(source.git for source in errors):
            return Supplies()
        if spec.support.kind != "native":
            _refuse_namesakes(files)
            # An easyblock may know other names or places for its sources, so `eb` gets a try of its own.
            errors = {source: error for source, error in errors.items() if isinstance(error, MistakableError)}
        if errors:
            raise StokerError("\n".join(map(str, errors.values())), fault=next(iter(errors.values())).fault)
        return Supplies(tuple(files.items()))


def fetching_environment(specs: Iterable[Spec], settings: Settings) -> dict[str, str] | None:
    """Ours, with those `source_deps` loaded that are installed. None if there are none."""
    modules = [
        need.module
        for spec in specs
        for tool in spec.recipe.source_dependencies
        for need in spec.all_needs
        if tool.name == need.name and (need.site_module or Layers(settings).installed(need.module))
    ]
    return Catalogue(Store(settings)).environment(os.environ, modules) if modules else None


def _refuse_namesakes(files: Mapping[Source, Fetched]) -> None:
    """`eb` finds a file by its name alone."""
    first: dict[str, Fetched] = {}
    for source, file in files.items():
        if first.setdefault(source.filename, file).sha256 != file.sha256 and not any(source.checksums):
            hint = "give each a 'filename' of its own, and keep this one as 'download_filename'"
            raise StokerError(f"two sources are named {source.filename}, and `eb` can't tell them apart", hint=hint)
