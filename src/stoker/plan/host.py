"""Find the host's program that can stand in for a recipe, and its real version."""

import os
import re
import sys
from collections.abc import Iterable, Iterator

from msgspec import Struct

from stoker.errors import InputError
from stoker.plan.model import HostProgram
from stoker.system.machine import is_installed

TIMEOUT_SECONDS = 20
INCLUDE_DIRS = ("/usr/local/include", "/usr/include")


class Clues(Struct, frozen=True):
    """A package is known by a program, or else by pkg-config, or else by a header."""

    programs: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ("--version",)
    packages: tuple[str, ...] = ()
    header: str = ""
    macros: tuple[str, ...] = ()  # in the header: the version, or its numbers
    banner: str = ""  # what the program must print, if others have its name
    include_dirs: tuple[str, ...] = ()  # searched first; they may name variables


def _program(*names: str, ask: str = "--version") -> Clues:
    return Clues(programs=names, arguments=(ask,))


def _library(package: str, header: str, *macros: str) -> Clues:
    return Clues(packages=(package,), header=header, macros=macros)


CLUES = {
    "GCCcore": _program("gcc", ask="-dumpfullversion"),
    "GCC": _program("gcc", ask="-dumpfullversion"),
    "binutils": _program("ld", "ld.bfd"),
    "Python": _program("python3", "python"),
    "Perl": Clues(programs=("perl",), arguments=("-e", 'printf "%vd", $^V')),
    "Java": _program("java", ask="-version"),
    "R": _program("R"),
    "Rust": _program("rustc"),
    "Go": _program("go", ask="version"),
    "LLVM": _program("llvm-config"),
    "llvm-compilers": _program("clang"),
    "intel-compilers": _program("icx"),
    "impi": Clues(programs=("mpiexec.hydra",), banner="Intel(R) MPI"),
    "imkl": Clues(
        header="mkl_version.h",
        macros=("__INTEL_MKL__", "__INTEL_MKL_UPDATE__"),
        include_dirs=("$MKLROOT/include", "/opt/intel/oneapi/mkl/latest/include", "/usr/include/mkl"),
    ),
    "CUDA": _program("nvcc"),
    "OpenMPI": _program("ompi_info"),
    "MPICH": _program("mpichversion"),
    "nodejs": _program("node"),
    "Lua": _program("lua", ask="-v"),
    "Ninja": _program("ninja", "ninja-build"),
    "make": _program("make", "gmake"),
    "pkgconf": _program("pkgconf", "pkg-config"),
    "Autotools": _program("automake"),
    "libtool": _program("libtoolize"),
    "gettext": _program("msgfmt"),
    "texinfo": _program("makeinfo"),
    "protobuf": _program("protoc"),
    "NASM": _program("nasm", ask="-v"),
    "SWIG": _program("swig", ask="-version"),
    "UnZip": _program("unzip", ask="-v"),
    "Zip": _program("zip", ask="-h"),
    "zlib": _library("zlib", "zlib.h", "ZLIB_VERSION"),
    "bzip2": Clues(programs=("bzip2",), arguments=("--help",), header="bzlib.h"),
    "XZ": _library("liblzma", "lzma/version.h", "LZMA_VERSION_MAJOR", "LZMA_VERSION_MINOR", "LZMA_VERSION_PATCH"),
    "zstd": _library("libzstd", "zstd.h", "ZSTD_VERSION_MAJOR", "ZSTD_VERSION_MINOR", "ZSTD_VERSION_RELEASE"),
    "lz4": _library("liblz4", "lz4.h", "LZ4_VERSION_MAJOR", "LZ4_VERSION_MINOR", "LZ4_VERSION_RELEASE"),
    "ncurses": _library("ncurses", "curses.h", "NCURSES_VERSION"),
    "libreadline": _library("readline", "readline/readline.h", "RL_VERSION_MAJOR", "RL_VERSION_MINOR"),
    "OpenSSL": _library("openssl", "openssl/opensslv.h", "OPENSSL_VERSION_STR"),
    "SQLite": _library("sqlite3", "sqlite3.h", "SQLITE_VERSION"),
    "cURL": _library("libcurl", "curl/curlver.h", "LIBCURL_VERSION"),
    "expat": _library("expat", "expat.h", "XML_MAJOR_VERSION", "XML_MINOR_VERSION", "XML_MICRO_VERSION"),
    "libpng": _library("libpng", "png.h", "PNG_LIBPNG_VER_STRING"),
    "libxml2": _library("libxml-2.0", "libxml2/libxml/xmlversion.h", "LIBXML_DOTTED_VERSION"),
    **{
        name: Clues(packages=(package,))
        for name, package in {
            "Eigen": "eigen3",
            "FFTW": "fftw3",
            "GLib": "glib-2.0",
            "ICU": "icu-uc",
            "libjpeg-turbo": "libjpeg",
            "libyaml": "yaml-0.1",
            "numactl": "numa",
            "PCRE2": "libpcre2-8",
            "util-linux": "uuid",
            "X11": "x11",
        }.items()
    },
}

# A stand-in for a compiler is of no use while what it stands on takes hours.
IMPLIED = dict.fromkeys(("GCC", "llvm-compilers", "intel-compilers"), ("GCCcore", "binutils"))


def with_implied(names: Iterable[str]) -> set[str]:
    return {each for name in names for each in (name, *IMPLIED.get(name, ()))}


def find_on_host(name: str) -> HostProgram:
    """For a library, the path is that of its header or its pkg-config file."""
    plain = name.lower()
    clues = CLUES.get(name) or Clues(programs=(plain,), packages=(plain, f"lib{plain}"))
    folders = [*map(os.path.expandvars, clues.include_dirs), *INCLUDE_DIRS]
    header = next(filter(os.path.isfile, (f"{folder}/{clues.header}" for folder in folders)), None)
    by_program = _by_program(name, clues) if header or not clues.header else None
    if found := by_program or _by_pkg_config(clues) or (header and _by_header(header, clues)):
        return found
    elsewhere = f" (also in {', '.join(clues.include_dirs)})" if clues.include_dirs else ""
    sought = [
        *(f"a working `{program}` on PATH" for program in clues.programs),
        *(f"the pkg-config package {package}" for package in clues.packages),
        *([f"the header {clues.header}{elsewhere}"] if clues.header else []),
    ]
    raise InputError(
        f"--use-host {name}: this machine has no {name}; stoker looked for {', '.join(sought)}",
        hint=f"install it with its development files, or leave {name} out of --use-host to build it",
    )


def _by_program(name: str, clues: Clues) -> HostProgram | None:
    for path in _candidates(clues.programs):
        if name == "Python":
            path = _base_interpreter(path)
        if name == "Rust" and os.path.isfile(real := f"{output_of(path, '--print', 'sysroot')}/bin/rustc"):
            path = real  # rustup's proxy finds no toolchain from a build's own HOME
        said = output_of(path, *clues.arguments)
        if clues.banner in said and (version := _version_in(said)):
            return HostProgram(path, version)
    return None


def _candidates(programs: Iterable[str]) -> Iterator[str]:
    """Programs of loaded modules are not the host's, and neither are the tools installed beside stoker."""
    import shutil

    modules = tuple(f"{root}/" for name, root in os.environ.items() if name.startswith("EBROOT") and len(root) > 4)
    own = os.path.join(sys.prefix, "bin") if sys.prefix != sys.base_prefix else None
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and not folder.startswith(modules)]
    for folders_tried in ([folder for folder in folders if folder != own], [own] if own else []):
        for program in programs:
            if path := shutil.which(program, path=os.pathsep.join(folders_tried)):
                yield path


def _base_interpreter(path: str) -> str:
    """A virtual environment may vanish, and a version manager's shim may change its mind; what they run stays."""
    code = "import os, sys; print(os.path.realpath(getattr(sys, '_base_executable', sys.executable)))"
    return (output_of(path, "-I", "-c", code).splitlines() or [path])[0]


def _by_pkg_config(clues: Clues) -> HostProgram | None:
    for tool in _candidates(("pkg-config", "pkgconf") if clues.packages else ()):
        for package in clues.packages:
            if version := output_of(tool, "--modversion", package):
                return HostProgram(f"{output_of(tool, '--variable=pcfiledir', package)}/{package}.pc", version)
    return None


def _by_header(header: str, clues: Clues) -> HostProgram | None:
    with open(header, encoding="utf-8", errors="replace") as file:
        defined = dict(re.findall(r'(?m)^#\s*define\s+(\w+)\s+"?([0-9][\w.]*)', file.read()))
    if clues.macros and all(macro in defined for macro in clues.macros):
        return HostProgram(header, ".".join(defined[macro] for macro in clues.macros))
    return None


def _version_in(text: str) -> str | None:
    """The first dotted number outside brackets, which hold a distribution's own numbering."""
    for candidate in (re.sub(r"\(.*?\)", "", text), text):
        if match := re.search(r'[0-9]+(\.[0-9]+)+|(?<=version ")[0-9]+', candidate):
            return match[0]
    return None


def output_of(*command: str) -> str:
    """What a command prints, or nothing if it fails."""
    if not is_installed(command[0]):
        return ""
    import subprocess

    # Search paths that loaded modules set would point at their packages.
    env = {name: value for name, value in os.environ.items() if name not in ("PKG_CONFIG_PATH", "JAVA_TOOL_OPTIONS")}
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS, env=env | {"LC_ALL": "C"}
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else (done.stdout or done.stderr).decode(errors="replace").strip()
