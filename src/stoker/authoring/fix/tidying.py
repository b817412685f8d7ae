"""An archive that was packed carelessly: with stale Autotools files, an old build's remains, or modes lost."""

import re
from collections.abc import Iterator

from stoker.authoring.fix.model import Change, Remedy, Setback
from stoker.authoring.fix.writing import appending

_IS_STALE = re.compile(
    r"(aclocal|automake)-\d[\d.]*'?:? (is missing|(command )?not found|No such file)"
    r"|libtool: Version mismatch|cannot (guess build type"
    r"|find (required auxiliary files|install-sh|input file: .\S*Makefile\.in))|configure: line \d+: syntax error"
)
_OPTIONS_BEFORE = {"configure": "preconfigopts", "build": "prebuildopts", "install": "preinstallopts"}


def is_stale(setback: Setback) -> bool:
    return bool(_IS_STALE.search(setback.output))


def regenerating() -> Change:
    return appending("preconfigopts", "autoreconf -fi && ")


def script_to_allow(setback: Setback) -> str | None:
    """One of the package's own that the build could not run."""
    names = re.findall(r"(?m)(?:sh|make\S*): (?:.*: )?([\w.][\w./+-]*): Permission denied$", setback.output)
    folder = setback.start_dir
    files = ((name, folder / name) for name in names if folder)
    return next((name for name, file in files if file.is_file() and not file.stat().st_mode & 0o100), None)


def tidying(setback: Setback) -> Iterator[Remedy]:
    if (script := script_to_allow(setback)) and (options := _OPTIONS_BEFORE.get(setback.phase)):
        yield Remedy(f"make {script} executable", appending(options, f"chmod +x {script} && "))
    if "source directory already configured" in setback.output:
        yield Remedy("remove the old config.status", appending("preconfigopts", "rm config.status && "))
    if re.search(r"CMakeCache\.txt directory .* is different", setback.output):
        yield Remedy("remove the old CMakeCache.txt", appending("preconfigopts", "rm %(start_dir)s/CMakeCache.txt && "))
