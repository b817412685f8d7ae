"""What a builder may know about the build that it is part of."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.toolchains.mpi import MPIS, NVIDIA_HPCX, Mpi


class Loaded(Struct, frozen=True):
    """A package whose module is loaded for the build."""

    name: str
    version: str  # for a stand-in, the host's real version
    root: Path
    module: str
    direct: bool = False  # named by the recipe
    build_only: bool = False  # not loaded by the finished module
    is_host: bool = False


class BuildContext(Struct, frozen=True, kw_only=True):
    spec: Spec
    settings: Settings
    install_dir: Path  # exists and is empty at first; it may be a mount point, so it is never removed or renamed
    build_dir: Path  # exists and is empty at first
    scratch_dir: Path  # for wrappers and the like, beside the build folder
    loaded: Mapping[str, Loaded]  # by name, in load order: toolchain, dependencies, and all that they load
    files: Mapping[Source, Path]  # where each source and patch lies
    env: Mapping[str, str]  # a live view of the environment that the next command gets
    dry_run: bool = False


def loaded_mpi(context: BuildContext) -> Mpi | None:
    bundled = NVIDIA_HPCX if {"NVHPC", "nvidia-compilers"} <= context.loaded.keys() else None
    return next((mpi for mpi in MPIS if mpi.package in context.loaded), bundled)
