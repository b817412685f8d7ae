"""Get a flag or a library onto the command lines of a build, whichever way its build system allows."""

import re
from collections.abc import Iterator, Sequence

from stoker.authoring.fix.code import files_of, is_inline
from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import appending, in_turn, toolchain_options
from stoker.diagnose.edits import AddFlags
from stoker.diagnose.model import Finding
from stoker.recipe.easyblocks import is_a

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
CALLED = {"c": ("gcc", "cc"), "c++": ("g++", "c++"), "fortran": ("gfortran",)}
OTHER_COMPILERS = {
    "c": ("icc", "icx", "pgcc", "nvc", "xlc", "clang"),
    "c++": ("icpc", "icpx", "pgc++", "pgCC", "nvc++", "xlC", "clang++"),
    "fortran": ("f77", "g77", "f90", "f95", "g95", "ifort", "ifx", "pgf77", "pgf90", "nvfortran", "xlf", "xlf90"),
}


def named_by(finding: Finding, setback: Setback) -> Iterator[AddFlags]:
    """The flags that follow from this very error, and not from its kind."""
    if finding.evidence and (option := re.search(r"error: .*\[-W(narrowing)\]$", finding.evidence[0].text)):
        yield AddFlags(f"-Wno-{option[1]}", ("c++",))
    if finding.kind == "undefined-symbol" and finding.subject.isidentifier() and is_inline(finding.subject, setback):
        yield AddFlags("-fgnu89-inline", ("c",))


def with_flags(edit: AddFlags, setback: Setback, evidence: str) -> Iterator[Remedy]:
    """First through the environment. A makefile that sets its own flags gets it as part of the compiler's name."""
    if re.match(r"\S*\bld(\.\w+)?: ", evidence):  # the lines around the linker's are about any file
        evidence = evidence.partition("\n")[0]
    seen = [name for name, (_, _, files) in LANGUAGES.items() if re.search(files, evidence)]
    if seen and not set(seen) & set(edit.languages):
        return
    languages: list[str] = [name for name in edit.languages if name in seen or not seen or len(edit.languages) == 3]
    languages = _in_use(languages, seen, setback) or languages
    variables = [variable for name in languages for variable in LANGUAGES[name][1]]
    part, flags = setback.part, edit.flags
    if not setback.recipe.toolchain.is_system and part is setback.recipe.package and "$" not in flags:
        options = [f"extra_{variable.lower()}" for variable in variables]
        change = toolchain_options(lambda old: {name: _joined(old.get(name) or "", flags) for name in options})
        yield Remedy(f"compile with {flags}", change)
    else:
        exports = " ".join(f'{variable}="${{{variable}:--O2}} {flags}"' for variable in variables)
        yield Remedy(f"compile with {flags}", appending(_first_step(setback), f"export {exports} && ", part))
    if _runs_make(setback):
        yield from _in_the_rules(languages, flags, setback)
        compilers = _compiler_variables(languages, setback).items()
        words = " ".join(f'{name}="{_joined(_compiler(name, usual, setback), flags)}"' for name, usual in compilers)
        yield Remedy(f"give make a compiler with {flags}", appending("buildopts", words, part))
        words = " ".join(f'{name}="{_joined(_overruling(name, setback), flags)}"' for name in variables)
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
        yield from _in_the_rules(list(LANGUAGES), anywhere, setback)
        compilers = _compiler_variables(list(LANGUAGES), setback).items()
        words = " ".join(f'{name}="{_compiler(name, usual, setback)} {anywhere}"' for name, usual in compilers)
        yield Remedy(f"give make compilers that link {flag}", appending("buildopts", words, part))


def with_search_path(setback: Setback) -> Iterator[Remedy]:
    """Each step has a shell of its own, so all that may compile get the variable."""
    if not (unseen := setback.unseen):
        return
    if unseen.variable == "FFLAGS":
        yield from with_flags(AddFlags(f"-I{unseen.folder}", ("fortran",)), setback, "")
        return
    variables = [unseen.variable, *["LD_RUN_PATH"] * (unseen.variable == "LIBRARY_PATH")]
    exports = [f'export {name}="{unseen.folder}${{{name}:+:${name}}}" && ' for name in variables]
    steps = [_first_step(setback)]
    if steps != ["preinstallopts"] and (setback.phase != "configure" or "PATH" in variables or "CPATH" in variables):
        steps += ["prebuildopts", *["preinstallopts"] * (setback.phase == "install")]
    changes = (appending(step, words, setback.part) for step in dict.fromkeys(steps) for words in exports)
    yield Remedy(f"look in {unseen.folder}", in_turn(*changes))


def with_own_compilers(setback: Setback) -> Iterator[Remedy]:
    """For a makefile that names its author's compiler, or the flags of that."""
    first = setback.findings[0]
    if not _runs_make(setback) or not first.subject or first.kind not in ("missing-dependency", "bad-compiler-flag"):
        return
    holders = re.findall(rf"(?m)^(\w+)[ \t]*[:+?]?=(?:.*[\s/])?{re.escape(first.subject)}(?!\S)", setback.makefile)
    language = next((name for name, programs in OTHER_COMPILERS.items() if first.subject in programs), None)
    if language and holders:
        compiler = _compiler(*next(iter(LANGUAGES[language][0].items())), setback)
        words = " ".join(f'{name}="{compiler}"' for name in dict.fromkeys(holders))
        yield Remedy(f"compile with {compiler} in place of {first.subject}", appending("buildopts", words))
    elif first.kind == "bad-compiler-flag" and holders:
        kept = {name: _made_of(name, setback).split() for name in holders}
        words = " ".join(f'{name}="{" ".join(w for w in old if w != first.subject)}"' for name, old in kept.items())
        yield Remedy(f"leave out the makefile's {first.subject}", appending("buildopts", words))


def _joined(old: str, flags: str) -> str:
    """A language has one standard."""
    kept = re.sub(r"(?<!\S)-std=\S+ ?", "", old) if "-std=" in flags else old
    return f"{kept.rstrip()} {flags}".lstrip()


def _in_use(languages: Sequence[str], seen: Sequence[str], setback: Setback) -> list[str]:
    endings = " ".join({file.suffix for file in files_of(setback)})
    return [name for name in languages if name in seen or re.search(LANGUAGES[name][2], endings)]


def _in_the_rules(languages: Sequence[str], flags: str, setback: Setback) -> Iterator[Remedy]:
    """No variable reaches a rule that calls the compiler by its name."""
    called = re.findall(r"(?m)^\t@?(\S+) ", setback.makefile)
    names = [each for name in languages for each in CALLED[name] if each in called]
    if names and setback.makefile_name and re.fullmatch(r"[\w ,=+./-]+", flags):
        scripts = " ".join(f"-e 's|^\\t@*{name} |&{flags} |'" for name in names)
        change = appending("prebuildopts", f"sed -i {scripts} {setback.makefile_name} && ", setback.part)
        yield Remedy(f"write {flags} into the rules of {setback.makefile_name}", change)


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


def _compiler_variables(languages: Sequence[str], setback: Setback) -> dict[str, str]:
    """Those that the makefile has for the compilers, under whatever names, or else the usual ones."""
    usual = {variable: compiler for name in languages for variable, compiler in LANGUAGES[name][0].items()}
    values = re.findall(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(\S+)[ \t]*\r?$", setback.makefile)
    for name in languages:
        compiler = next(iter(LANGUAGES[name][0].values()))
        usual |= {variable: compiler for variable, value in values if value in (compiler, *OTHER_COMPILERS[name])}
    used = {name: each for name, each in usual.items() if re.search(rf"\$[({{]{name}[)}}]", setback.makefile)}
    # make's built-in rules use these too, but a makefile for Fortran always names its compiler
    return used | {name: usual[name] for name in ("CC", "CXX") if name in usual} if used else usual


def _compiler(variable: str, usual: str, setback: Setback) -> str:
    return _given(variable, setback) or (f"${variable}" if variable in setback.env else usual)


def _overruling(variable: str, setback: Setback) -> str:
    """The toolchain's flags, with the makefile's macros and folders: without those it would be another program."""
    always = re.sub(r"(?ms)^if.*?^endif", "", setback.makefile)
    own = re.findall(r"(?<!\S)-[DUI]\S+", _written(variable, always))
    return _given(variable, setback) or " ".join([f"${variable}", *own])


def _link_variables(setback: Setback) -> list[str]:
    text = setback.makefile
    return list(
        dict.fromkeys(
            [*re.findall(r"\$[({](LDLIBS|LIBS|LIB|LDADD|LFLAGS)[)}]", text), *["LDLIBS"] * ("-o" not in text)]
        )
    )


def _made_of(variable: str, setback: Setback) -> str:
    """What the variable holds now, since make's command line replaces it."""
    own = _given(variable, setback)
    own = _written(variable, setback.makefile) if own is None else own
    return f"{own} " if own else ""


def _written(variable: str, makefile: str) -> str:
    """Ready to stand in the shell's double quotes."""
    lines = re.sub(r"[ \t]*\\\r?\n\s*", " ", makefile)
    written = " ".join(re.findall(rf"(?m)^{variable}[ \t]*[:+?]?=[ \t]*([^#\r\n]*)", lines)).strip()
    return re.sub(r'([$"`\\])', r"\\\1", written)
