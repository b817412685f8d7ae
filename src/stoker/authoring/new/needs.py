"""The packages that a project's build files ask for."""

import re

from stoker.authoring.new.project import Project, System

_REQUIRED: dict[System, tuple[str, tuple[str, ...]]] = {
    "cmake": (
        "CMakeLists.txt",
        (
            r"(?im)^find_package\s*\(\s*([\w+-]+)[^)]*\bREQUIRED",
            r"(?im)^pkg_check_modules\s*\(\s*\w+\s+REQUIRED\s+(?:IMPORTED_TARGET\s+)?([\w.+-]+)",
        ),
    ),
    "meson": ("meson.build", (r"(?m)^\w+\s*=\s*dependency\(\s*'([\w.+-]+)'(?![^)]*required)",)),
    "autotools": (
        "configure.[ai][cn]",
        (
            r"(?m)^PKG_CHECK_MODULES\(\s*\[?\w+\]?\s*,\s*\[?([\w.+-]+)[^,)]*\)",
            r"(?m)^AC_CHECK_LIB\(\s*\[?([\w+-]+)[^)]*AC_MSG_ERROR",
        ),
    ),
}
_TOOLS = {
    "pkgconf": r"PKG_CHECK_MODULES|pkg_check_modules|(?m:^\w+\s*=\s*dependency\()",
    "Bison": r"(?m)^AC_PROG_YACC",
    "flex": r"(?m)^A[CM]_PROG_LEX",
}
_PART_OF_THE_COMPILER = {"threads", "openmp", "m", "pthread", "dl", "rt", "pkgconfig", "mpi"}


def libraries_needed(project: Project, system: System, folder: str) -> list[str]:
    """Those without which it stops: at the top level of its main build file, and not optional."""
    file, patterns = _REQUIRED.get(system, ("", ()))
    text = project.text(f"{folder}/{file}") if file else ""
    names = (name for pattern in patterns for name in re.findall(pattern, text))
    return [name for name in dict.fromkeys(names) if name.lower() not in _PART_OF_THE_COMPILER]


def tools_needed(project: Project, system: System, folder: str) -> list[str]:
    own = {"cmake": ["CMake"], "meson": ["Meson", "Ninja"], "cargo": ["Rust"]}.get(system, [])
    if system == "autotools" and not (project.folder / folder / "configure").exists():
        own = [
            "Autotools",
            *(name for name in ("Bison", "flex") if re.search(_TOOLS[name], project.text("configure.ac"))),
        ]
    uses_pkgconf = system in _REQUIRED and re.search(
        _TOOLS["pkgconf"], project.text(f"{folder}/{_REQUIRED[system][0]}")
    )
    return [*own, *["pkgconf"] * bool(uses_pkgconf)]


def extensions_needed(project: Project, system: System) -> list[str]:
    """R packages or Perl modules."""
    if system == "r":
        listed = ",".join(project.fields("DESCRIPTION").get(field, "") for field in ("Depends", "Imports", "LinkingTo"))
        return [name for name in dict.fromkeys(re.findall(r"(?:^|,)\s*([\w.]+)", listed)) if name != "R"]
    stages = ("configure", "build", "runtime", "test")
    names = [name for stage in stages for name in project.section("META.json", "prereqs", stage, "requires")]
    for block in re.findall(r"(?m)^(?:\w+_)?requires:\s*\n((?: +.*\n)+)", "" if names else project.text("META.yml")):
        names += re.findall(r"(?m)^ +([\w:]+): ", block)
    return [name for name in dict.fromkeys(names) if name != "perl"] if system == "perl" else []


def python_requirements(project: Project) -> list[str]:
    """Of sources that were not packed for PyPI, and so have no PKG-INFO."""
    listed = project.section("pyproject.toml", "project").get("dependencies")
    if not isinstance(listed, list):
        block = re.search(r"(?s)\binstall_requires\s*=\s*\[(.*?)\]\s*[,)\n]", project.text("setup.py"))
        listed = [text for _, text in re.findall(r"""(['"])(.+?)\1""", re.sub("#.*", "", block[1]))] if block else []
    return list(map(str, listed))
