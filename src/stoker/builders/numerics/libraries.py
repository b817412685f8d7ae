"""The libraries of the toolchain and the recipe, as other build systems name them."""

from stoker.builders.base import Builder
from stoker.builders.context import Loaded

# FlexiBLAS comes first, as it loads its back ends.
_CMAKE_VENDORS = {"FlexiBLAS": "FlexiBLAS", "imkl": "Intel10_64lp", "OpenBLAS": "OpenBLAS", "BLIS": "FLAME"}


def named_dependencies(builder: Builder) -> list[Loaded]:
    """Those of the recipe's `dependencies`, without the toolchain and what only the build needs."""
    names = (needed.name for needed in builder.recipe.dependencies if not needed.build_only)
    return [found for name in names if (found := builder.dependency(name))]


def blas_vendor(builder: Builder) -> str | None:
    """CMake's BLA_VENDOR, without which it may find the host's BLAS."""
    return next((vendor for name, vendor in _CMAKE_VENDORS.items() if builder.dependency(name)), None)


def library_files(builder: Builder, kind: str) -> list[str]:
    """The files of $BLAS_STATIC_LIBS and its kin, for a `kind` such as BLAS or LAPACK_MT."""
    return [name for name in builder.env.get(f"{kind}_STATIC_LIBS", "").split(",") if name]


def library_names(builder: Builder, kind: str) -> list[str]:
    """The same libraries, as they follow -l."""
    return [name.removeprefix("lib").removesuffix(".a") for name in library_files(builder, kind)]
