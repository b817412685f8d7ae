"""How Fortran codes link to the libraries that most of them use."""

from pathlib import Path

from stoker.builders import Builder, Loaded, at_least


def link_line(builder: Builder, variable: str) -> str:
    """The toolchain's `LIBBLAS` or one of its kin, with threads if the recipe asks for OpenMP."""
    return builder.env.get(variable + ("_MT" if builder.toolchain_option("openmp") else ""), "")


def hdf5_link_line(hdf5: Loaded) -> str:
    return f"-L{hdf5.root}/lib -lhdf5hl_fortran -lhdf5_hl -lhdf5_fortran -lhdf5 -lsz -lz"


def elpa_name(*, threads: bool) -> str:
    return "elpa_openmp" if threads else "elpa"


def elpa_archive(elpa: Loaded, *, threads: bool) -> Path:
    return elpa.root / f"lib/lib{elpa_name(threads=threads)}.a"


def elpa_modules(elpa: Loaded, *, threads: bool) -> Path:
    return elpa.root / f"include/{elpa_name(threads=threads)}-{elpa.version}/modules"


def loose_arguments(builder: Builder) -> str:
    """From version 10 on, gfortran refuses the calls of MPI that old codes make, unless it gets this."""
    gcc = builder.dependency("GCCcore") or builder.dependency("GCC")
    is_strict = builder.toolchain.compiler.family == "GCC" and (gcc is None or at_least(gcc.version, "10"))
    return "-fallow-argument-mismatch" if is_strict else ""


def required(builder: Builder, name: str) -> Loaded:
    if (found := builder.dependency(name)) is None:
        raise builder.error(f"{builder.name} can't be built without {name}", "dependencies", "add it to `dependencies`")
    return found


def by_compiler(builder: Builder, choices: dict[str, str]) -> str:
    """The package's own word for the toolchain's compiler."""
    family = builder.toolchain.compiler.family
    if family not in choices:
        raise builder.error(f"{builder.name} can be built with {' or '.join(choices)}, not {family}", "toolchain")
    return choices[family]
