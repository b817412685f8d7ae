"""What a worker is told about the package that it is to install, and what it finds out before it starts."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from stoker.phases import Phase
from stoker.plan.keys import key_of_install
from stoker.plan.model import Spec
from stoker.plan.settling import settled
from stoker.recipe.collection import packing
from stoker.recipe.model import Source
from stoker.schedule.channel import pack, unpack
from stoker.settings import Settings
from stoker.sources.fetched import Fetched
from stoker.store.prefix import Store


class InstallJob(Struct, frozen=True):
    spec: Spec
    settings: Settings
    files: tuple[tuple[Source, Fetched], ...]
    found: str  # `stamp` as the run began
    cached: bytes | None = None  # a binary cache's entry, packed; then `files` are not fetched yet
    stop_before: Phase | None = None  # a phase; the build is left as if it had failed there
    replaced_too: tuple[str, ...] = ()  # the installed modules that this run builds again
    remarks: tuple[str, ...] = ()  # for the warnings of its outcome


def pack_job(job: InstallJob) -> bytes:
    """The recipe goes along in the index's form, which keeps tuples apart from lists, as a dry run sees them."""
    return pack((job, packing.pack(job.spec.recipe)))


def unpack_job(payload: bytes) -> InstallJob:
    packed: tuple[InstallJob, bytes] = unpack(payload, tuple[InstallJob, bytes])
    job, recipe = packed
    return replace(job, spec=replace(job.spec, recipe=packing.unpack(recipe) or job.spec.recipe))


def stamp(store: Store, module: str) -> str:
    """Changes whenever a module is installed, by anyone."""
    manifest = store.manifest(module) if (installed := store.installed(module)) and installed.key else None
    if manifest:
        return manifest.transaction
    file = store.module_file(module) if installed else None
    return str(file.stat().st_mtime_ns) if file else ""


def may_be_restored(spec: Spec, settings: Settings) -> bool:
    return bool(settings.caches) and spec.mode == "build" and not (settings.rebuild and spec.requested)


def with_final_key(job: InstallJob, store: Store, with_files: Callable[[InstallJob], InstallJob]) -> InstallJob:
    """Key the job by the files, dependencies and CPU that it really gets. Another key means another cache entry."""
    if job.cached:
        job = _keyed_again(job, store)
    return job if job.cached else _keyed_again(with_files(job), store)


def _keyed_again(job: InstallJob, store: Store) -> InstallJob:
    def identify(source: Source) -> str | None:
        return files[source].identity if source in files else None

    def key_of_module(module: str) -> str | None:
        return key_of_install(install) if (install := store.installed(module)) else None

    files = dict(job.files)
    spec = settled(job.spec, job.settings, identify, key_of_module)
    if spec.key == job.spec.key:
        return job
    entry, remarks = None, list(job.remarks)
    if may_be_restored(spec, job.settings):
        from stoker.store.cache.restore import BinaryCache

        entry = BinaryCache(job.settings).find(spec, lambda refusal: remarks.append(f"it is built: {refusal}"))
    return replace(job, spec=spec, cached=entry and pack(entry), remarks=tuple(dict.fromkeys(remarks)))
