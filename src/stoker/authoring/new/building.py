"""How a project wants to be built and installed, as far as its build files tell."""

import os
import re

from stoker.authoring.new.project import Project, System

_HOST_PLACE = (
    r"(?m)^(\w+)[ \t]*[:?]*=[ \t]*(?:\$[({]DESTDIR[)}])?(?:/usr/local|/usr|/opt/[\w.-]+|\$[({]HOME[)}](?:/\.local)?)"
)


def options_for(project: Project, system: System, folder: str) -> dict[str, str]:
    """Parameters, with their values as written."""
    options = {"start_dir": repr(folder)} if folder != "." else {}
    configure = project.folder / folder / "configure"
    if system == "autotools" and not configure.exists():
        options["preconfigopts"] = "'autoreconf -fi && '"
    elif system == "autotools" and not os.access(configure, os.X_OK):  # as from a zip file
        options["preconfigopts"] = "'chmod -R u+x . && '"
    elif system == "perl":
        options["options"] = repr({"modulename": main_perl_module(project)})
    return options


def main_perl_module(project: Project) -> str:
    """The distribution libwww-perl holds LWP, and Scalar-List-Utils holds List::Util."""
    told = re.findall(r"""\b(?:NAME|module_name)['"]?\s*=>\s*['"]([\w:]+)['"]""", project.text("*.PL"))
    files = sorted(project.folder.glob("lib/**/*.pm"), key=lambda file: (len(file.parts), file))
    held = ["::".join(file.relative_to(project.folder / "lib").with_suffix("").parts) for file in files]
    guesses = [*told, project.name.replace("-", "::")]
    return next((name for name in (*guesses, *held) if name in held), guesses[0])


def install_places(project: Project, folder: str) -> str:
    """The variables that send `make install` to the install folder. Empty if it has no such target or variables."""
    text = project.text(*(f"{folder}/{name}" for name in ("*[Mm]akefile", "*.mk", "[Mm]akefile.inc", "*/[Mm]akefile")))
    if not re.search(r"(?m)^install\b[^=\n]*:", project.text(f"{folder}/*[Mm]akefile", f"{folder}/*.mk")):
        return ""
    places = dict.fromkeys(re.findall(r"\$[({](PREFIX|prefix)[)}]", text), "")
    for name, below in re.findall(rf"{_HOST_PLACE}(/[\w./-]*)?[ \t]*(?:#.*)?\r?$", text):
        is_a_program = re.fullmatch(r"/s?bin/.+", below)
        if not is_a_program and re.search(rf"(?m)^\t.*(?:install|INSTALL|\bcp\b|mkdir).*\$[({{]{name}[)}}]", text):
            places.setdefault(name, below.rstrip("/"))
    if not places and re.search(r"\$[({]DESTDIR[)}]/(?:s?bin|lib|include)", text):
        places["DESTDIR"] = ""
    return " ".join(f"{name}=%(installdir)s{below}" for name, below in places.items())


def cmake_installs(project: Project) -> bool:
    return bool(re.search(r"(?im)^\s*\w*install\w*\s*\(", project.text("**/CMakeLists.txt", "**/*.cmake")))


def has_rust_program(project: Project) -> bool:
    places = ("src/main.rs", "src/bin")
    return bool({"bin", "workspace"} & project.table("Cargo.toml").keys()) or any(
        (project.folder / place).exists() for place in places
    )


def has_compiled_code(project: Project) -> bool:
    """Of a Python package."""
    told = project.text("setup.py", "pyproject.toml")
    return bool(re.search(r"ext[_-]modules|cffi_modules|rust_extensions|maturin|mesonpy|scikit.build", told))
