"""Which installed library defines a missing symbol, and which library was linked in its place?"""

import mmap
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from stoker.diagnose.describe import bare_name, dependency_line
from stoker.diagnose.edits import LinkLibrary
from stoker.diagnose.investigate.case import Case, as_dependency
from stoker.diagnose.model import Finding, Kind
from stoker.diagnose.symbols import output_of

SECONDS_TO_SEARCH = 20
HOST_FOLDERS = ("/usr/lib64", f"/usr/lib/{os.uname().machine}-linux-gnu", "/usr/lib", "/usr/local/lib")


def libraries_in(folders: Iterable[Path]) -> Iterator[Path]:
    """Each library once, by its shortest name."""
    seen = set()
    for folder in folders:
        for path in sorted([*folder.glob("lib*.so*"), *folder.glob("lib*.a")], key=lambda path: len(path.name)):
            if path.is_file() and (real := path.resolve()) not in seen:
                seen.add(real)
                yield path


def library_folders(root: Path) -> list[Path]:
    return [root / "lib", root / "lib64"]


def defines(library: Path, symbol: str) -> bool:
    """The symbol is demangled. Its longest word must be in the file, which spares running nm on most."""
    name = re.sub(r"^.* (?:for|to) ", "", symbol.partition("(")[0])
    words = [word for word in re.findall(r"\w+", re.sub(r"<.*>|\[.*\]", "", name)) if not word.startswith("operator")]
    try:
        with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(max(words, key=len, default="").encode()) < 0:
                return False
    except (OSError, ValueError):
        return False
    table = "--extern-only" if library.suffix == ".a" else "--dynamic"
    listing = output_of(["nm", table, "--defined-only", "--demangle", str(library)])
    return re.search(rf"^\w+ \w {re.escape(symbol)}(?:@.*)?$", listing, re.MULTILINE) is not None


def _definer(symbol: str, case: Case) -> Path | None:
    installs = (*case.facts.dependencies, *case.facts.other_installs)
    folders = [folder for install in installs for folder in library_folders(install.root)]
    deadline = time.monotonic() + SECONDS_TO_SEARCH
    for library in libraries_in([*folders, *map(Path, HOST_FOLDERS)]):
        if time.monotonic() > deadline:
            break
        if defines(library, symbol):
            return library
    return None


def _loaded(binary: Path, stem: str, case: Case) -> Path | None:
    listing = output_of(["ldd", str(binary)], case.environment)
    found = re.search(rf"^\s*(?:\S+ => )?(/.*/lib{re.escape(stem)}\.so\S*) \(0x", listing, re.MULTILINE)
    return Path(found[1]) if found else None


def _linked(command: str, stem: str, case: Case) -> Path | None:
    """The library that the linker takes for this command: a named file, then -L, then the compiler's own folders."""
    if named := re.search(rf"(?<!\S)/\S*/lib{re.escape(stem)}\.(?:so[\d.]*|a)(?!\S)", command):
        return Path(named[0])
    if not re.search(rf"(?<!\S)-l{re.escape(stem)}(?!\S)", command):
        return None
    listing = output_of([case.environment.get("CC", "gcc").split()[0], "-print-search-dirs"], case.environment)
    folders = re.findall(r"(?<!\S)-L ?(/\S+)", command) + listing.rpartition("libraries: =")[2].strip().split(":")
    paths = (
        Path(os.path.normpath(folder), f"lib{stem}{suffix}") for folder in folders if folder for suffix in (".so", ".a")
    )
    return next((path for path in paths if path.exists()), None)


def _used(finding: Finding, stem: str, case: Case) -> Path | None:
    text = finding.evidence[0].text
    named = re.search(r"(\S+): undefined symbol", text)
    if named and (binary := _locate(named[1], case)) and (loaded := _loaded(binary, stem, case)):
        return loaded
    return next(filter(None, (_linked(line, stem, case) for line in case.around(finding))), None)


def _locate(name: str, case: Case) -> Path | None:
    path = Path(name)
    if path.is_absolute():
        return path if path.is_file() else None
    files = (folder / path.name for folder in _folders(case.facts.build_dir))
    return next((file for file in files if file.is_file()), None)


def _folders(root: Path | None) -> Iterator[Path]:
    if root:
        yield from (Path(folder) for folder, _, _ in os.walk(root))


def _wrong_library(finding: Finding, definer: Path, used: Path, case: Case) -> Finding:
    dependency = case.dependency_of(definer)
    facts = [*finding.facts, f"{used} was used instead ({case.owner(used)}), and does not define it"]
    if dependency is None:
        summary = f"the headers belong to {definer}, and the library that was linked is {used}"
        advice = "Make the compiler find the dependency's headers first: look for -I/usr/include in the command."
        kind: Kind = "dependency-version" if case.other_install_of(definer) else "host-library-leak"
        return replace(finding, kind=kind, summary=summary, advice=advice, facts=tuple(facts), likely=True)
    advice = (
        f"Put -L{definer.parent} before the other library folders, and take {used.parent} out of the build's flags."
    )
    if not (dependency.root / "lib64").exists() and "lib64" in used.parts:
        facts.append(f"{dependency} has lib and no lib64, and GCC searches every lib64 before any lib")
        advice = f"Run `ln -s lib {dependency.root}/lib64`, or rebuild {dependency}."
    in_stack = case.dependency_of(used) or case.other_install_of(used) or case.is_own(used)
    return replace(
        finding,
        kind="dependency-version" if in_stack else "host-library-leak",
        summary=f"{used} was linked instead of {dependency}'s library, and lacks {finding.subject}",
        advice=advice,
        recipe_line=f"""preconfigopts = 'export LDFLAGS="-L{definer.parent} $LDFLAGS" && '""",
        facts=tuple(facts),
        likely=False,
    )


def undefined_symbol(finding: Finding, case: Case) -> Finding:
    if finding.kind != "undefined-symbol" or finding.subject_type != "symbol":
        return finding
    definer = _definer(finding.subject.partition("@")[0], case)
    if definer is None:
        return replace(finding, facts=(*finding.facts, "found no library of the stack or the host that defines it"))
    finding = replace(finding, facts=(*finding.facts, f"{definer} defines it ({case.owner(definer)})"))
    stem = bare_name(definer.name, "library")
    finding = replace(finding, edits=(*finding.edits, LinkLibrary(stem, bool(case.dependency_of(definer)))))
    used = _used(finding, stem, case)
    if used and used.resolve() != definer.resolve() and not defines(used, finding.subject):
        return _wrong_library(finding, definer, used, case)
    if other := None if case.dependency_of(definer) else case.other_install_of(definer):
        advice = f"Make {other} a dependency, and link with -l{stem}."
        return replace(finding, advice=advice, recipe_line=dependency_line("library", as_dependency(other)))
    if used:
        return replace(
            finding, advice=f"-l{stem} is in the command: move it after the objects and libraries that use it."
        )
    recipe_line = f"""preconfigopts = 'export LIBS="$LIBS -l{stem}" && '"""
    return replace(finding, advice=f"Link with -l{stem}.", recipe_line=recipe_line)
