"""Which recipes provide a header, a library, a program or a Python module."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from stoker.recipe.collection.catalog import Catalog, CatalogEntry, newest_first

Kind = Literal["header", "library", "program", "python"]
Evidence = tuple[int, str] | None  # lower is stronger

NAME_FORMS = ("{}", "lib{}", "{}lib")

# These packages have easyblocks of their own, so their recipes don't say what they install. Patterns match stems.
WELL_KNOWN: dict[Kind, dict[str, str]] = {
    "header": {
        "mpi|mpif": "OpenMPI impi MPICH",
        "cuda(_.*)?|cublas.*|cufft|curand|cusparse|nvrtc|thrust": "CUDA",
        "hdf5.*|H5.*": "HDF5",
        "fftw3.*": "FFTW",
        "mkl.*": "imkl",
        "cblas|lapacke": "OpenBLAS FlexiBLAS",
        "jni": "Java",
        "bzlib": "bzip2",
        "numpy": "SciPy-bundle",
    },
    "library": {
        "mpi(_.*)?": "OpenMPI impi MPICH",
        "cudart|cublas(Lt)?|cufft|curand|cusparse|cusolver|nvrtc|cupti": "CUDA",
        "ssl|crypto": "OpenSSL",
        r"stdc\+\+|gfortran|gomp|gcc_s|quadmath": "GCCcore",
        "boost_.*": "Boost",
        "hdf5_.*": "HDF5",
        "fftw3.*": "FFTW",
        "mkl_.*": "imkl",
        "blas|lapack": "OpenBLAS FlexiBLAS",
        r"python\d.*": "Python",
        "bz2": "bzip2",
    },
    "program": {
        r"mpi(cc|cxx|c\+\+|f90|fort|run|exec)": "OpenMPI impi MPICH",
        r"gcc|g\+\+|gfortran": "GCCcore",
        "nvcc": "CUDA",
        "cargo|rustc": "Rust",
        r"python3[\d.]*|pip3?": "Python",
        "javac|jar": "Java",
        "Rscript": "R",
        "ld|as|ar|ranlib": "binutils",
    },
    "python": {"PIL": "Pillow", "cv2": "OpenCV", "torch": "PyTorch"},
}


class Provider(Struct, frozen=True):
    name: str
    evidence: str  # completes a sentence that begins with the name: "installs include/zlib.h"
    modules: tuple[str, ...]  # newest first


def providers(catalog: Catalog, kind: Kind, wanted: str) -> list[Provider]:
    """The likeliest first. `wanted` is as a log has it: `openssl/ssl.h`, `-lz`, `libz.so.1`, `cmake`, `yaml.loader`."""
    stem = _stem(kind, wanted)
    if not stem:
        return []
    evidence_in = JUDGES[kind]
    found: dict[str, list[tuple[tuple[int, str], CatalogEntry]]] = {}
    known = [name for stems, names in WELL_KNOWN[kind].items() if re.fullmatch(stems, stem) for name in names.split()]
    for entry in catalog.entries(stem, wanted.rpartition("/")[2], *known):
        evidence = evidence_in(entry, wanted, stem) or _by_name(entry, kind, stem)
        if entry.name in known:
            evidence = known.index(entry.name) - len(known), "is known to provide it"
        if entry.module and evidence:
            found.setdefault(entry.name, []).append((evidence, entry))

    def rank(name: str) -> tuple[int, bool, int, str]:
        # Many packages bundle a copy of a library. Its own package is named like it, and has more recipes.
        strength = min(evidence for evidence, _ in found[name])[0]
        return strength, kind == "python" or not _is_named(name, stem), -len(found[name]), name

    return [
        Provider(
            name,
            min(evidence for evidence, _ in found[name])[1],
            tuple(entry.module for entry in newest_first(entry for _, entry in found[name])),
        )
        for name in sorted(found, key=rank)
    ]


def _stem(kind: Kind, wanted: str) -> str:
    if kind == "header":
        first = wanted.strip("./").partition("/")[0]
        return first.partition(".")[0]
    last = wanted.rpartition("/")[2]
    if kind == "library":
        return re.sub(r"^(-l|lib)|\.(so|a)(\.[\d.]*)?$", "", last)
    return last.partition(".")[0] if kind == "python" else last


def _is_named(name: str, stem: str) -> bool:
    return name.lower().replace("-", "_") in (form.format(stem.lower().replace("-", "_")) for form in NAME_FORMS)


def _by_name(entry: CatalogEntry, kind: Kind, stem: str) -> Evidence:
    if kind == "python":
        return (3, "has that name") if entry.name.lower() == stem.lower() else None
    if entry.name.lower() == stem.lower() or (kind != "program" and _is_named(entry.name, stem)):
        return 0, "has that name"
    if (
        kind != "program"
        and not entry.imports
        and (part := next((n for n, _ in entry.extensions if n == f"lib{stem}"), None))
    ):
        return 1, f"holds {part}"
    return None


def _header(entry: CatalogEntry, wanted: str, stem: str) -> Evidence:
    headers = [path for path in entry.installs if "include" in path]
    if path := next((path for path in headers if path.endswith(f"include/{wanted}")), None):
        return 0, f"installs {path}"
    if "/" in wanted and any(f"include/{stem}/" in f"{path}/" for path in headers):
        return 0, f"installs include/{stem}"
    if path := next((path for path in headers if path.endswith(f"/{wanted}")), None):
        return 2, f"installs {path}"
    return None


def _library(entry: CatalogEntry, wanted: str, stem: str) -> Evidence:
    for path in entry.installs:
        folder, _, filename = path.rpartition("/")
        if filename == f"lib{stem}.a" or f"{filename}.".startswith(f"lib{stem}.so."):
            return 0 if folder in ("lib", "lib64") else 2, f"installs {path}"
    return None


def _program(entry: CatalogEntry, wanted: str, stem: str) -> Evidence:
    path = next((path for path in entry.installs if path.endswith(f"bin/{stem}")), None)
    return (0, f"installs {path}") if path else None


def _python(entry: CatalogEntry, wanted: str, stem: str) -> Evidence:
    if stem in entry.imports or any(path.rstrip("/").endswith(f"site-packages/{stem}") for path in entry.installs):
        # A package that is about this module, or a bundle made to be shared, before one that carries a copy.
        is_home = (
            stem.lower() in entry.name.lower().replace("-", "_") or "bundle" in entry.name or entry.name == "Python"
        )
        return 0 if is_home or len(entry.imports) == 1 else 2, f"holds the Python module {stem}"
    return None


JUDGES: dict[Kind, Callable[[CatalogEntry, str, str], Evidence]] = {
    "header": _header,
    "library": _library,
    "program": _program,
    "python": _python,
}
