"""`--use-host auto`: which of the host's packages can soundly stand in for a recipe."""

import os
from collections.abc import Callable
from pathlib import Path

from stoker.errors import InputError
from stoker.plan.host import output_of
from stoker.plan.model import HostProgram
from stoker.recipe.model import Recipe
from stoker.versions import version_key

AUTO = "auto"

# Any release with the recipe's first number will do for these, which only run during a build.
TOOLS = {"binutils", "CMake", "make", "Ninja", "pkgconf", "M4", "Bison", "flex", "help2man", "Autoconf", "Automake"}
TOOLS |= {"libtool", "UnZip", "Zip", "git", "NASM", "gperf", "groff", "Doxygen", "texinfo"}
COMPILERS = {"GCCcore", "GCC", "Java"}
# These need the recipe's first number too, and at least its second. Bundles such as X11 are never whole on a host.
LIBRARIES = {"zlib", "bzip2", "XZ", "zstd", "lz4", "ncurses", "libreadline", "OpenSSL", "SQLite", "cURL", "expat"}
LIBRARIES |= {"libpng", "libxml2", "libffi", "libyaml", "libjpeg-turbo", "numactl", "PCRE2", "Eigen", "Rust", "Go"}
INTERPRETERS = {"Python", "Perl"}  # the first two numbers must agree
MOST_PYTHON_EXTENSIONS = 20  # a recipe with more has libraries besides its build tools, which a stand-in lacks


def judge_host(recipe: Recipe, find: Callable[[str], HostProgram]) -> tuple[HostProgram | None, str]:
    """What stands in for the recipe, or else why the host's won't do. No reason: the host has none."""
    if recipe.name not in TOOLS | COMPILERS | LIBRARIES | INTERPRETERS:
        return None, ""
    try:
        host = find(recipe.name)
    except InputError:
        return None, ""
    flaw = _other_version(recipe, host) or _lacking(recipe, host)
    return (None if flaw else host), flaw


def _other_version(recipe: Recipe, host: HostProgram) -> str:
    theirs, wanted = version_key(host.version)[:2], version_key(recipe.version)[:2]
    fits = theirs[0] == wanted[0]
    if recipe.name in INTERPRETERS:
        fits = theirs == wanted
    elif recipe.name in LIBRARIES:
        fits = fits and theirs >= wanted
    return "" if fits else f"the host has {host.version}"


def _lacking(recipe: Recipe, host: HostProgram) -> str:
    program = Path(host.path)
    if recipe.name in COMPILERS:
        wanted = ("javac",) if recipe.name == "Java" else ("g++", "gfortran")
        absent = [name for name in wanted if not program.with_name(name).exists()]
    elif recipe.name == "Python":
        include = output_of(host.path, "-I", "-c", "import sysconfig; print(sysconfig.get_path('include'))")
        absent = ["Python.h"] * (not os.path.isfile(f"{include}/Python.h"))
        absent += ["the recipe's extensions"] * (len(recipe.extensions) > MOST_PYTHON_EXTENSIONS)
    elif recipe.name == "Perl":
        listing = "print join ' ', grep { (my $f = $_) =~ s{::}{/}g; !grep { -f \"$_/$f.pm\" } @INC } @ARGV"
        absent = output_of(
            host.path, "-e", listing, "ExtUtils::MakeMaker", *(part.name for part in recipe.extensions)
        ).split()
    else:
        absent = ["its development files"] * (
            recipe.name in LIBRARIES - {"Rust", "Go", "bzip2"} and program.suffix not in (".pc", ".h")
        )
    return f"the host's lacks {', '.join(absent[:3])}{', …' * (len(absent) > 3)}" if absent else ""
