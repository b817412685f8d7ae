"""Guess how long a package takes to build, so that long chains start first."""

from collections.abc import Iterable
from pathlib import Path

from stoker.errors import StokerError
from stoker.plan.model import Spec
from stoker.store.prefix import Store

START_SECONDS = 2.0
SECONDS_PER_PART = 3.0
COMPILING_SECONDS_PER_MEGABYTE = 20.0
COPYING_SECONDS_PER_MEGABYTE = 0.1
UNKNOWN_SOURCE_MEGABYTES = 2.0
COPYING_BUILDERS = ("Tarball", "Binary", "PackedBinary", "EB_CUDA", "EB_cuDNN", "EB_Java", "EB_Eigen")


def build_seconds(spec: Spec, store: Store, sources: Iterable[Path | None]) -> float:
    """What this or another version took here, or else a guess from the size of the sources."""
    for module in (spec.module, *reversed(store.versions(spec.recipe.name))):
        try:
            manifest = store.manifest(module)
        except StokerError:
            continue
        if manifest and manifest.seconds and bool(manifest.host) == bool(spec.host):
            return manifest.seconds
    megabytes = sum(path.stat().st_size / 2**20 if path else UNKNOWN_SOURCE_MEGABYTES for path in sources)
    copies = spec.recipe.package.easyblock in COPYING_BUILDERS
    rate = COPYING_SECONDS_PER_MEGABYTE if copies else COMPILING_SECONDS_PER_MEGABYTE
    return START_SECONDS + SECONDS_PER_PART * (len(spec.recipe.parts) - 1) + rate * megabytes
