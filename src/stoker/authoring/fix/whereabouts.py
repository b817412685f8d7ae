"""Find what a build lacks inside one of its dependencies, in a folder where it does not look."""

from glob import escape
from pathlib import Path

from msgspec import Struct

from stoker.diagnose.describe import bare_name
from stoker.diagnose.model import Finding

_INCLUDES = ("include/*", "include/*/*", "lib*/*/include", "include")
_LIBRARIES = ("lib*/*", "lib*/*/*", "lib", "lib64")
_PROGRAMS = ("PATH", ("sbin", "libexec", "libexec/*", "bin/*", "scripts", "."), "{}")
# For each type of subject: the variable that leads to it, the folders that may hold it, and its file.
PLACES: dict[str, tuple[tuple[str, tuple[str, ...], str], ...]] = {
    "header": (("CPATH", _INCLUDES, "{}"),),
    "library": (("LIBRARY_PATH", _LIBRARIES, "lib{}.so*"), ("LIBRARY_PATH", _LIBRARIES, "lib{}.a")),
    "program": (_PROGRAMS,),
    "package": (
        ("PKG_CONFIG_PATH", ("*", "*/*", "*/*/*"), "{}.pc"),
        ("CMAKE_PREFIX_PATH", ("*", "*/*", "*/*/*"), "{}Config.cmake"),
        ("CMAKE_PREFIX_PATH", ("*", "*/*", "*/*/*"), "{}-config.cmake"),
        _PROGRAMS,
    ),
    "fortran": (("FFLAGS", (*_INCLUDES, *_LIBRARIES, "mod*"), "{}.mod"),),
}


class Whereabouts(Struct, frozen=True):
    variable: str  # the search path that lacks the folder
    folder: str  # as in $EBROOTZLIB/include/zlib


def whereabouts(finding: Finding, env: dict[str, str]) -> Whereabouts | None:
    if finding.kind not in ("missing-dependency", "missing-library"):
        return None
    is_fortran = finding.rule == "missing-fortran-module"
    name = finding.subject.removesuffix(".mod") if is_fortran else bare_name(finding.subject, finding.subject_type)
    if not name or name.startswith("/") or ".." in name:
        return None
    roots = {key: Path(value) for key, value in env.items() if key.startswith("EBROOT") and value not in ("/", "/usr")}
    for variable, folders, file in PLACES.get("fortran" if is_fortran else finding.subject_type, ()):
        for key, root in roots.items():
            patterns = (f"{folder}/{file.format(escape(each))}" for folder in folders for each in (name, name.lower()))
            if path := next((path for pattern in patterns for path in root.glob(pattern) if path.is_file()), None):
                folder = path.parents[name.count("/")]
                if str(folder) not in env.get(variable, "").split(":"):
                    return Whereabouts(variable, str(Path(f"${key}", folder.relative_to(root))))
    return None
