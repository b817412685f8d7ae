"""Get a flag or a library onto the command lines of a build, whichever way its build system allows."""

import re
from collections.abc import Iterator

from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import appending, toolchain_options
from stoker.diagnose.edits import AddFlags
from stoker.recipe.easyblocks import is_a
from stoker.system.text import decode

# The compilers' variables, those of their flags, and the files of each language.
LANGUAGES = {
    "c": ({"CC": "gcc"}, ("CFLAGS",), r"\.c\b(?!\+)"),
    "c++": ({"CXX": "g++"}, ("CXXFLAGS",), r"\.(cc|cpp|cxx|C|hpp|hh|tcc|cu)\b|\.c\+\+"),
    "fortran": (
        {"FC": "gfortran", "F77": "gfortran", "F90": "gfortran"},
        ("FFLAGS", "FCFLAGS", "F90FLAGS"),
        r"\.[fF](or|\d\d)?\b",
    ),
}


def with_flags(edit: AddFlags, setback: Setback, evidence: str) -> Iterator[Remedy]:
    """First through the environment. A makefile that sets its own flags gets it as part of the compiler's name."""
    seen = [name for name, (_, _, files) in LANGUAGES.items() if re.search(files, evidence)]
    if seen and not set(seen) & set(edit.languages):
        return
    languages = [name for name in edit.languages if name in seen or not seen or len(edit.languages) == 3]
    variables = [variable for name in languages for variable in LANGUAGES[name][1]]
    part, flags = setback.part, edit.flags
    if not setback.recipe.toolchain.is_system and part is setback.recipe.package:
        options = [f"extra_{variable.lower()}" for variable in variables]
        change = toolchain_options(lambda old: {name: f"{old.get(name) or ''} {flags}".lstrip() for name in options})
        yield Remedy(f"compile with {flags}", change)
    else:
        exports = " ".join(f'{variable}="${{{variable}:--O2}} {flags}"' for variable in variables)
        yield Remedy(f"compile with {flags}", appending(_first_step(setback), f"export {exports} && ", part))
    if _runs_make(setback):
        compilers = {variable: usual for name in languages for variable, usual in LANGUAGES[name][0].items()}
        words = " ".join(f'{name}="{_compiler(name, usual, setback)} {flags}"' for name, usual in compilers.items())
        yield Remedy(f"give make a compiler with {flags}", appending("buildopts", words, part))
        words = " ".join(f'{variable}="${variable} {flags}"' for variable in variables)
        yield Remedy(f"overrule the makefile's flags with {flags}", appending("buildopts", words, part))
    if is_a(part.easyblock, "CMakeMake") and (standard := re.fullmatch(r"-std=gnu\+\+(\d+)", flags)):
        word = f"-DCMAKE_CXX_STANDARD={standard[1]}"
        yield Remedy(f"configure with {word}", appending("configopts", word, part))


def with_library(name: str, setback: Setback) -> Iterator[Remedy]:
    part, flag = setback.part, f"-l{name}"
    if is_a(part.easyblock, "CMakeMake"):
        old = re.findall(r"-DCMAKE_C_STANDARD_LIBRARIES='([^']*)'", str(part.parameters.get("configopts")))
        listed = " ".join([*old[-1:], flag])
        words = " ".join(f"-DCMAKE_{language}_STANDARD_LIBRARIES='{listed}'" for language in ("C", "CXX", "Fortran"))
        yield Remedy(f"link {flag}", appending("configopts", words, part))
    elif _runs_make(setback):
        if _first_step(setback) == "preconfigopts":
            yield Remedy(f"link {flag}", appending("preconfigopts", f'export LIBS="$LIBS {flag}" && ', part))
        for variable in _link_variables(setback):
            own = _made_of(variable, setback)
            yield Remedy(
                f"link {flag} through {variable}", appending("buildopts", f'{variable}="{own}{flag}"', part), True
            )
    anywhere = f"-Wl,--no-as-needed {flag}"  # then its place among the objects doesn't matter
    yield Remedy(
        f"link {flag} through LDFLAGS",
        appending(_first_step(setback), f'export LDFLAGS="$LDFLAGS {anywhere}" && ', part),
    )
    if _runs_make(setback):
        compilers = (("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"))
        words = " ".join(f'{name}="{_compiler(name, usual, setback)} {anywhere}"' for name, usual in compilers)
        yield Remedy(f"give make compilers that link {flag}", appending("buildopts", words, part))


def _runs_make(setback: Setback) -> bool:
    easyblock = setback.part.easyblock
    return is_a(easyblock, "ConfigureMake") and not is_a(easyblock, "CMakeMake")


def _first_step(setback: Setback) -> str:
    part = setback.part
    if is_a(part.easyblock, "PythonPackage") or is_a(part.easyblock, "RPackage"):
        return "preinstallopts"
    has_none = part.easyblock in ("MakeCp", "CmdCp") and not part.parameters.get("with_configure")
    return "prebuildopts" if has_none or "configure" in part.parameters.get("skipsteps", ()) else "preconfigopts"


def _given(variable: str, setback: Setback) -> str | None:
    """The last value that the recipe gives make."""
    values = re.findall(
        rf"""(?:^|\s){variable}=(?:"([^"]*)"|'([^']*)'|(\S*))""", str(setback.part.parameters.get("buildopts"))
    )
    return "".join(values[-1]) if values else None


def _compiler(variable: str, usual: str, setback: Setback) -> str:
    return _given(variable, setback) or (f"${variable}" if variable in setback.env else usual)


def _makefile(setback: Setback) -> str:
    folder = setback.source_dir and setback.source_dir / (setback.part.parameters.get("start_dir") or "")
    files = [file for file in folder.glob("*[Mm]akefile") if file.is_file()] if folder else []
    return "".join(decode(file.read_bytes()) for file in files)


def _link_variables(setback: Setback) -> list[str]:
    text = _makefile(setback)
    return list(
        dict.fromkeys(
            [*re.findall(r"\$[({](LDLIBS|LIBS|LIB|LDADD|LFLAGS)[)}]", text), *["LDLIBS"] * ("-o" not in text)]
        )
    )


def _made_of(variable: str, setback: Setback) -> str:
    """What the variable holds now, since make's command line replaces it."""
    written = " ".join(re.findall(rf"(?m)^{variable}[ \t]*[:+?]?=[ \t]*([^#\r\n]*)", _makefile(setback))).strip()
    own = _given(variable, setback) or re.sub(r'([$"`\\])', r"\\\1", written)
    return f"{own} " if own else ""
