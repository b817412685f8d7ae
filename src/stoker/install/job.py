"""What a worker is told about the package that it is to install."""

from msgspec import Struct
from msgspec.structs import replace

from stoker.hooks.state import HookState
from stoker.phases import Phase
from stoker.plan.model import Spec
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
    hooks: HookState = HookState()
    planned_at: float = 0  # a recipe that was edited since is not what is built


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
