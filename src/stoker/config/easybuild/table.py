"""Every option of EasyBuild 5.4, and what stoker does with it."""

import os
import re
from functools import cache
from typing import Any, NamedTuple

from stoker.errors import InputError
from stoker.recipe.model import ALGORITHMS

_LISTS = ("list-easyblocks", "list-software", "list-installed-software")
CHOICES = {
    "module-syntax": ("Lua", "Tcl"),
    "inject-checksums": ALGORITHMS,
    "inject-checksums-to-json": ALGORITHMS,
    "output-format": ("json", "md", "rst", "txt"),
    "job-deps-type": ("abort_on_error", "always_run"),
    "zip-logs": ("gzip", "bzip2", "xz", "zstd"),
    "color": ("auto", "always", "never"),
    "output-style": ("auto", "basic", "no_color", "rich"),
    "detect-loaded-modules": ("error", "ignore", "purge", "unload", "warn"),
    "search-path-cpp-headers": ("flags", "cpath", "include_paths"),
    "search-path-linker": ("flags", "library_path"),
    "module-search-path-headers": ("cpath", "include_paths"),
    "prefer-python-search-path": ("PYTHONPATH", "EBPYTHONPREFIXES"),
    "default-opt-level": ("noopt", "lowopt", "defaultopt", "opt"),
    "local-var-naming-check": ("error", "log", "warn"),
    **dict.fromkeys(_LISTS, ("simple", "detailed")),
    "stop": (
        *("fetch", "ready", "extract", "patch", "prepare", "configure", "build", "test", "install", "extensions"),
        *("postiter", "postproc", "sanitycheck", "cleanup", "module", "permissions", "package", "testcases"),
    ),
    "modules-tool": ("EnvironmentModules", "EnvironmentModulesC", "EnvironmentModulesTcl", "Lmod"),
}
WHEN_BARE = {"inject-checksums": "sha256", "zip-logs": "gzip", "robot": (), "stop": "extract"}
WHEN_BARE |= {"inject-checksums-to-json": "sha256", "dump-test-report": "test_report.md"}
WHEN_BARE |= dict.fromkeys(_LISTS, "simple")


class OptionError(InputError):
    """An option or its value is wrong or refused: the one fault for which `eb`, too, exits with 2."""


class EbOption(NamedTuple):
    name: str
    letter: str
    kind: str  # flag, text, number, list, repeated, optional or robot
    use: str  # setting; command (only `stoker eb` acts on it); eb (only `eb` does); void; refused
    bearing: str  # the group of settings on which it bears when it is not acted on, or "job"
    default: str  # as text; alternatives that come to the same are joined by |

    def read(self, text: str, origin: str) -> Any:
        if self.name in CHOICES and text not in CHOICES[self.name]:
            raise OptionError(f"{origin}: {self.name} is {text!r}: expected {' or '.join(CHOICES[self.name])}")
        if self.name == "test-report-env-filter":
            try:
                re.compile(text)
            except (re.error, OverflowError, RecursionError) as error:
                raise OptionError(f"{origin}: {self.name} is {text!r}: {error}") from None
        if self.kind == "number" and not re.fullmatch("-?[0-9]{1,9}", text):
            raise OptionError(f"{origin}: {self.name} is {text!r}: expected a whole number")
        if not text and self.name in ("prefix", "installpath", "buildpath", "sourcepath"):  # an unset shell variable
            raise OptionError(f"{origin}: {self.name} is empty: expected a folder")
        if self.name == "http-header-fields-urlpat":  # a config file has one on each line
            return tuple(filter(None, map(str.strip, text.splitlines())))
        if self.kind == "robot":
            return tuple(text.split(":"))
        if self.kind == "list":
            return tuple(filter(None, map(str.strip, text.split(","))))
        return (text,) if self.kind == "repeated" else text


class Given(NamedTuple):
    option: EbOption
    value: Any
    level: str  # C: the command line; E: the environment; F: a file
    origin: str

    @property
    def text(self) -> str:
        return ",".join(self.value) if isinstance(self.value, tuple) else str(self.value)

    @property
    def is_default(self) -> bool:
        return self.text in self.option.default.split("|")


@cache
def eb_options() -> dict[str, EbOption]:
    with open(os.path.join(os.path.dirname(__file__), "options.tsv"), encoding="ascii") as file:
        rows = [["" if cell == "-" else cell for cell in line.rstrip("\n").split("\t")] for line in file]
    return {row[0]: EbOption(*row) for row in rows[1:]}


@cache
def spellings() -> dict[str, tuple[EbOption, bool]]:
    """Each long name, with whether it turns its option on."""
    names = {name: (option, True) for name, option in eb_options().items()}
    for name, option in eb_options().items():
        if option.kind in ("flag", "robot"):
            names |= {f"enable-{name}": (option, True), f"disable-{name}": (option, False)}
    return names


class Configuration(dict[str, Given]):
    """The value that counts for each option."""

    def overlaid(self, stronger: "list[Given]") -> "Configuration":
        merged = Configuration(self)
        for given in stronger:
            earlier = merged.get(given.option.name)
            adds = earlier and earlier.level != "F" and given.option.kind == "repeated"
            merged[given.option.name] = given._replace(value=earlier.value + given.value) if earlier and adds else given
        return merged

    def value(self, name: str, default: Any = None) -> Any:
        return self[name].value if name in self else default
