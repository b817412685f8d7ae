"""What a worker is told about the package that it is to install."""

from pathlib import Path

from msgspec import Struct

from stoker.phases import Phase
from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.store.prefix import Store


class InstallJob(Struct, frozen=True):
    spec: Spec
    settings: Settings
    files: tuple[tuple[Source, Path], ...]
    found: str  # `stamp` as the run began
    cached: bytes | None = None  # a binary cache's entry, packed; then `files` are not fetched yet
    stop_before: Phase | None = None  # a phase; the build is left as if it had failed there


def stamp(store: Store, module: str) -> str:
    """Changes whenever a module is installed, by anyone."""
    manifest = store.manifest(module) if (installed := store.installed(module)) and installed.key else None
    if manifest:
        return manifest.transaction
    file = store.module_file(module) if installed else None
    return str(file.stat().st_mtime_ns) if file else ""
