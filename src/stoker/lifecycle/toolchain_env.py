"""Set the variables of a recipe's toolchain: compilers, flags, search paths, MPI and the numerical libraries."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import Actions, Asking, Find, Link, MakeDir, SetEnv
from stoker.builders.context import BuildContext
from stoker.builders.helpers import exists
from stoker.errors import StokerError
from stoker.lifecycle.rpath import wrap_linkers
from stoker.toolchains.compilers import ToolchainOptions
from stoker.toolchains.options import with_site_defaults
from stoker.toolchains.table import NATIVE
from stoker.toolchains.toolset import Toolset
from stoker.toolchains.variables import compiler_variables, library_variables
from stoker.toolchains.wrappers import is_worth_an_entry

Folders = Mapping[str, Mapping[str, Path]]  # by package, then by name: include, lib, lib64

HEADER_VARIABLES = {"cpath": ("CPATH",), "include_paths": ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH")}


def prepare_toolchain(context: BuildContext, options: ToolchainOptions) -> Actions:
    folders = yield from _find_folders(context)
    toolset = yield from _without_missing_wrappers(context, _toolset(context, options))
    compiler, package = toolset.compiler, context.spec.recipe.package
    settings = context.settings
    options = with_site_defaults(context.spec.recipe.toolchain.name, options, settings)
    if settings.sysroot:
        yield from _offer_packages_of(settings.sysroot, context.env.get("PKG_CONFIG_PATH", ""))
    if context.spec.recipe.toolchain.is_system:
        yield SetEnv({name: value for name, _, value in (pair.partition(":") for pair in settings.minimal_build_env)})
    else:
        if not any(map(options.get, compiler.levels)):
            options = {**options, settings.default_opt_level: True}
        variables = compiler_variables(toolset, options, context.settings.optarch, package.templates["arch"])
        variables |= yield from _library_variables(context, toolset, folders, options)
        variables |= _search_variables(context, toolset, folders, options)
        yield from _export(variables, package.parameters.get("onlytcmod"))
    library_dirs = context.env.get("LIBRARY_PATH", "").split(":")
    yield from _outrank_system_libraries(context, folders, library_dirs)
    if context.settings.rpath and options.get("rpath", True):
        runtime = _paths(folders, compiler.packages, "lib64", "lib")
        yield from wrap_linkers(context, compiler, [*library_dirs, *runtime])


def _offer_packages_of(sysroot: Path, known: str) -> Actions:
    """The dependencies' own stay ahead."""
    folders = [sysroot / "usr" / name / "pkgconfig" for name in ("lib", "lib64")]
    found: Iterable[Path] = yield Find("usr/lib*/pkgconfig", sysroot, "dir", placeholder=tuple(folders))
    if added := [str(folder) for folder in folders if folder in found]:
        yield SetEnv({"PKG_CONFIG_PATH": ":".join(dict.fromkeys(filter(None, (*known.split(":"), *added))))})


def _toolset(context: BuildContext, options: ToolchainOptions) -> Toolset:
    """A package that was filtered out counts as the toolchain's, and is taken from the system."""
    recipe = context.spec.recipe
    filtered = {entry.partition("=")[0] for entry in context.settings.filter_deps}
    toolset = NATIVE[recipe.toolchain.name].among(context.loaded)
    if toolset.blas and toolset.blas.package not in context.loaded:
        toolset = toolset.among(filtered)
        if toolset.blas and toolset.blas.package not in filtered:
            raise StokerError(
                f"the toolchain {recipe.toolchain.name}/{recipe.toolchain.version} loads no BLAS library",
                file=recipe.path,
                line=recipe.lines.get("toolchain"),
                hint=f"the toolchain's recipe must depend on {toolset.blas.package}",
            )
    versions = dict.fromkeys(filtered, "") | {name: package.version for name, package in context.loaded.items()}
    return toolset.settled(versions, options)


def _without_missing_wrappers(context: BuildContext, toolset: Toolset) -> Asking[Toolset]:
    """An MKL whose wrappers for FFTW were not built has only the interface that is built in."""
    fft, roots = toolset.fft, _roots(context, toolset)
    if not fft or fft.package not in roots:
        return toolset
    folders = [roots[fft.package] / fft.library_dir, roots.get(fft.mpi_package, roots[fft.package]) / "lib"]
    missing = {name for name in fft.libraries if name.startswith("fftw3x")}
    for name in sorted(missing):
        for folder in folders if "cdft" in name else folders[:1]:  # imkl-FFTW is only for MPI
            if (yield from exists(folder / f"lib{name}.a", guess="cdft" in name or "gnu" in name)):
                missing.discard(name)
    plain, threaded = (tuple(n for n in names if n not in missing) for names in (fft.libraries, fft.threaded_libraries))
    return replace(toolset, fft=replace(fft, libraries=plain, threaded_libraries=threaded))


def _roots(context: BuildContext, toolset: Toolset) -> dict[str, Path]:
    """Intel's installs keep `lib` and `include` further down, where a variable of their module points."""
    roots = {name: package.root for name, package in context.loaded.items()}
    for part in (toolset.mpi, toolset.blas):
        if part and part.package in roots and (inner := context.env.get(part.root_variable)):
            roots[part.package] = Path(inner)
    return roots


def _export(variables: Mapping[str, str], withheld: str | bool | None) -> Actions:
    """`onlytcmod` withholds all variables, or those that it lists. Makefiles that set CFLAGS read $EBVARCFLAGS."""
    if withheld is not True:
        names = [name for name in sorted(variables) if name not in (withheld or "").split(",")]
        yield SetEnv({name: variables[name] for name in names})
        yield SetEnv({f"EBVAR{name}": variables[name] for name in names})


def _find_folders(context: BuildContext) -> Asking[Folders]:
    """Packages in the system's own folders are left out: a -L/usr/lib would put the host before the dependencies."""
    folders = {}
    for name, package in context.loaded.items():
        if not package.is_host and is_worth_an_entry(f"{package.root}/lib"):
            usual = tuple(package.root / folder for folder in ("include", "lib", "lib64"))
            found: Iterable[Path] = yield Find("[il][ni][cb]*", package.root, "dir", placeholder=usual)
            folders[name] = {path.name: path for path in found if path in usual}
    return folders


def _paths(folders: Folders, packages: Iterable[str], *kinds: str) -> list[str]:
    found = (folders.get(package, {}).get(kind) for package in packages for kind in kinds)
    return [str(path) for path in dict.fromkeys(found) if path]


def _header_folders(context: BuildContext, folders: Folders, packages: Iterable[str]) -> list[str]:
    """Also those that a module names, such as include/libxml2: Fortran compilers and configure scripts ignore CPATH."""
    variables = (name for names in HEADER_VARIABLES.values() for name in names)
    named = [folder for name in variables for folder in context.env.get(name, "").split(":")]
    found: list[str] = []
    for package in filter(folders.__contains__, packages):
        inside = f"{context.loaded[package].root}/"
        found += [folder.rstrip("/") for folder in named if f"{folder}/".startswith(inside)]
        found += _paths(folders, [package], "include")
    return list(dict.fromkeys(found))


def _search_variables(
    context: BuildContext, toolset: Toolset, folders: Folders, options: ToolchainOptions
) -> dict[str, str]:
    """The toolchain's packages come first, so no dependency's copy of MPI or libgomp wins; then later dependencies."""
    dependencies = [need.name for need in reversed(context.spec.needs) if not need.is_toolchain]
    compilers = toolset.compiler.packages
    below = [name for name in compilers if name != context.spec.recipe.toolchain.name][-1:]
    headers = _header_folders(context, folders, [*toolset.library_packages, *dependencies])
    library_dirs = _paths(folders, [*toolset.library_packages, *below, *dependencies, *compilers], "lib64", "lib")
    if (blas := toolset.blas) and blas.package in folders:
        root = _roots(context, toolset)[blas.package]
        if blas.root_variable or blas.include_dir != "include":
            headers = list(dict.fromkeys([*headers, str(root / blas.include_dir)]))
        if blas.library_dir != "lib":
            library_dirs.append(str(root / blas.library_dir))

    def ahead_of(name: str, paths: list[str]) -> str:
        return ":".join(dict.fromkeys(filter(None, (*paths, *context.env.get(name, "").split(":")))))

    variables: dict[str, str] = {}
    if names := HEADER_VARIABLES.get(options.get("search-path-cpp-headers") or ""):
        variables |= {name: ahead_of(name, headers) for name in names}
    else:
        variables["CPPFLAGS"] = " ".join(f"-I{folder}" for folder in headers)
    if options.get("search-path-linker") == "library_path":
        variables["LIBRARY_PATH"] = ahead_of("LIBRARY_PATH", library_dirs)
    else:
        variables["LDFLAGS"] = " ".join(f"-L{folder}" for folder in library_dirs)
    return {name: value for name, value in variables.items() if value}


def _library_variables(
    context: BuildContext, toolset: Toolset, folders: Folders, options: ToolchainOptions
) -> Asking[dict[str, str]]:
    variables = library_variables(toolset, _roots(context, toolset), options)
    if mpi := toolset.mpi:
        if lib64 := folders.get(mpi.package, {}).get("lib64"):
            variables["MPI_LIB_DIR"] = str(lib64)
        found: Iterable[Path] = yield Find(f"lib{mpi.library}.*", Path(variables["MPI_LIB_DIR"]), "file")
        kinds = {f"lib{mpi.library}.so": "MPI_LIB_SHARED", f"lib{mpi.library}.a": "MPI_LIB_STATIC"}
        variables |= {kinds[file.name]: str(file) for file in found if file.name in kinds}
    return variables


def _outrank_system_libraries(context: BuildContext, folders: Folders, library_dirs: list[str]) -> Actions:
    """Make up for an install that has only one of lib and lib64.

    For each FOLDER of LIBRARY_PATH, gcc searches FOLDER/../lib64 (../lib on Debian), then the system's folders, and
    only then FOLDER. Without this, the host's copy of such a package's library would win.
    """
    added = []
    for name, found in folders.items():
        present = [found[kind] for kind in ("lib", "lib64") if kind in found]
        double = context.scratch_dir / "libraries" / name
        if len(present) == 1 and str(present[0]) in library_dirs and f"{double}/search" not in library_dirs:
            yield MakeDir(double / "search")
            yield Link(double / "lib", str(present[0]))
            yield Link(double / "lib64", str(present[0]))
            added.append(f"{double}/search")
    if added:
        yield SetEnv({"LIBRARY_PATH": ":".join([*library_dirs, *added])})
