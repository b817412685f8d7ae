"""`toolchainopts`: what may be written there."""

from collections.abc import Iterator, Mapping
from typing import Any

from stoker.errors import did_you_mean
from stoker.settings import Settings
from stoker.toolchains.table import NATIVE

_SWITCHES = ("cciscxx", "openmp", "packed-linker-options", "rpath", "vectorize")  # besides those of the compiler
_TEXTS = ("cstd", "extra_cflags", "extra_cxxflags", "extra_fflags", "extra_f90flags", "extra_fcflags")
_CHOICES = {
    "search-path-cpp-headers": ("flags", "cpath", "include_paths"),
    "search-path-linker": ("flags", "library_path"),
}


def with_site_defaults(toolchain: str, options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """What a recipe leaves open, the settings decide."""
    if toolchain == "system":
        return dict(options)
    defaults = {
        "debug": settings.keep_debug_symbols or None,
        "search-path-cpp-headers": settings.search_path_cpp_headers,
        "search-path-linker": settings.search_path_linker,
    }
    return {**options, **{name: value for name, value in defaults.items() if value and options.get(name) is None}}


def known_options(toolchain: str) -> tuple[str, ...]:
    if toolchain == "system":
        return ("rpath",)
    toolset = NATIVE[toolchain]
    of_mpi = ("usempi",) if toolset.mpi else ()
    return (*toolset.compiler.switches, *_SWITCHES, *_TEXTS, *_CHOICES, "optarch", *of_mpi)


def option_faults(toolchain: str, options: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    """The cause and a hint for each option that a native toolchain can't take."""
    known = known_options(toolchain)
    for name, value in options.items():
        if name not in known:
            if toolchain == "system":
                hint = "it sets no compiler flags: remove the option, or choose a toolchain such as GCCcore"
            elif name == "usempi":
                hint = "it needs a toolchain with MPI, such as gompi or foss"
            else:
                hint = did_you_mean(str(name), known) or f"it has {', '.join(sorted(known))}"
            yield f"the toolchain {toolchain} has no option {name!r}", hint
        elif value is not None and (expected := _expected(name, value)):
            yield f"the toolchain option {name!r} is {value!r}", f"give {expected}"


def _expected(name: str, value: object) -> str | None:
    if name in _CHOICES:
        return None if value in _CHOICES[name] else f"one of {', '.join(_CHOICES[name])}"
    if name in _TEXTS:
        return None if isinstance(value, str) or value is False else "a string"
    if name == "optarch":
        return None if isinstance(value, str | int) else "True, False or a string of flags"
    # Public recipes write 'True'. 'False' would count as true as well, which nobody means.
    return None if isinstance(value, int) or str(value).lower() == "true" else "True or False, without quotes"
