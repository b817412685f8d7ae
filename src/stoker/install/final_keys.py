"""Turn a plan's forecasts into keys, and find their cache entries: ahead of the run, and for good in each worker."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stoker.install.job import InstallJob
from stoker.plan.circumstances import is_for_this_cpu
from stoker.plan.keys import key_of_install
from stoker.plan.model import Spec
from stoker.plan.settling import files_in_doubt, settled
from stoker.schedule.backends import backend_of
from stoker.schedule.channel import pack
from stoker.settings import Settings
from stoker.store.prefix import Store

if TYPE_CHECKING:
    from stoker.install.supplies import Supplier

PARALLEL_LOOK_UPS = 6


class CacheSearch:
    """Making one raises InputError if the settings' caches can't work."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        from stoker.store.cache.restore import BinaryCache

        self._settings = settings
        self._cache = BinaryCache(settings)
        self._warn = warn

    def entry_for(self, spec: Spec, *, quietly: bool = False) -> bytes | None:
        """Packed, as a job carries it."""
        if spec.mode != "build" or (self._settings.rebuild and spec.requested) or self._is_the_same_again(spec):
            return None
        entry = self._cache.find(spec, lambda why: None if quietly else self._warn(f"{spec.module} is built: {why}"))
        return pack(entry) if entry else None

    def _is_the_same_again(self, spec: Spec) -> bool:
        """Its key can't tell that something below it was rebuilt, so a cache would hand back what is there."""
        install = Store(self._settings).installed(spec.module) if spec.is_renewed else None
        return bool(install and install.key == spec.key)

    def ahead(self, specs: Sequence[Spec], supplier: "Supplier") -> list[tuple[Spec, bytes | None]]:
        """For a whole run, since what is only restored should wait for what must be built."""
        specs = list(self._with_files_known(specs, supplier))
        is_remote = backend_of(self._settings).is_remote  # then each node looks again, and has the last word
        with ThreadPoolExecutor(PARALLEL_LOOK_UPS) as threads:
            found = list(zip(specs, threads.map(partial(self.entry_for, quietly=is_remote), specs), strict=True))
        if is_remote:  # a node with another CPU must build them, and may have no network
            restored = (spec for spec, entry in found if entry)
            wait([supplier.order(spec) for spec in restored if is_for_this_cpu(spec.recipe, self._settings)])
        return found

    def _with_files_known(self, specs: Sequence[Spec], supplier: "Supplier") -> Iterable[Spec]:
        """A file without a checksum must be fetched before its package, or any above it, can be looked up."""
        fetchable = (spec for spec in specs if spec.mode == "build" and not spec.recipe.source_dependencies)
        downloads = {file: supplier.fetch(file) for spec in fetchable for file in files_in_doubt(spec)}
        identities = {file: done.result().identity for file, done in downloads.items() if not done.exception()}
        keys: dict[str, str] = {}
        for planned in specs:
            spec = settled(planned, self._settings, identities.get, keys.get) if identities else planned
            keys[spec.module] = spec.key
            yield spec


def with_final_key(job: InstallJob, store: Store, with_files: Callable[[InstallJob], InstallJob]) -> InstallJob:
    """Key the job by the files, dependencies and CPU that it really gets. Another key means another cache entry."""
    if job.cached:
        job = _keyed_again(job, store)
    return job if job.cached else _keyed_again(with_files(job), store)


def _keyed_again(job: InstallJob, store: Store) -> InstallJob:
    def key_of_module(module: str) -> str | None:
        return key_of_install(install) if (install := store.installed(module)) else None

    identities = {source: fetched.identity for source, fetched in job.files}
    spec, remarks = settled(job.spec, job.settings, identities.get, key_of_module), list(job.remarks)
    if spec.key == job.spec.key and not backend_of(job.settings).is_remote:  # or else it is another machine too
        return job
    cached = CacheSearch(job.settings, remarks.append).entry_for(spec) if job.settings.caches else None
    return replace(job, spec=spec, cached=cached, remarks=tuple(dict.fromkeys(remarks)))
