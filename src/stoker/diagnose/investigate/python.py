"""Are the Python packages that the build really imports the ones that its recipes declare?"""

import json
import re
import shutil
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stoker.diagnose.investigate.case import Case
from stoker.diagnose.model import Finding
from stoker.diagnose.symbols import output_of

KINDS = ("compile-error", "dependency-version", "undefined-symbol", "test-failure", "numerical-mismatch", "unknown")
TOOLS = ("pip", "setuptools", "wheel", "pytest")
"""These are in the tracebacks of failures that are not theirs."""
HEADERS_READ = 500
SEARCH_PATH = "import json, sys; print(json.dumps(sys.path))"
DEFINITION = r"# *define +\w+|typedef[^;(]*(?:\( *\*? *\w+ *\))?|\} *\w+;"
DISTINCTIVE_NAME = r"\b(?=\w{8})(?:\w*[a-z][A-Z]\w*|(?i:npy)_\w+)"
METADATA = r"([\w.]+?)-(\d[^-]*?)(?:-py[\d.]+.*)?\.(?:dist-info|egg-info)"


class PythonPackageFacts(Struct, frozen=True):
    name: str
    version: str
    folder: Path
    """The entry of sys.path that holds it."""


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


@lru_cache(maxsize=1)
def _imported(case: Case) -> dict[str, PythonPackageFacts]:
    """The first of each name on the path of the build's own Python. Nothing is imported to find out."""
    path = case.environment["PATH"]
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    answer = output_of([python, "-c", SEARCH_PATH], case.environment).splitlines() if python else []
    packages: dict[str, PythonPackageFacts] = {}
    for folder in map(Path, json.loads(answer[-1]) if answer and answer[-1].startswith('["') else ()):
        for entry in sorted(folder.glob("*-info")) if folder.is_absolute() else ():
            if found := re.fullmatch(METADATA, entry.name):
                packages.setdefault(_normal(found[1]), PythonPackageFacts(found[1], found[2], folder))
    return packages


def _declared(case: Case) -> dict[str, tuple[str, str]]:
    """Each package's version, and who declares it."""
    declared = {
        _normal(name): (version, str(install))
        for install in case.facts.dependencies
        for name, version in install.python_packages.items()
    }
    return declared | {_normal(name): (version, "this recipe") for name, version in case.facts.extensions.items()}


def _same_version(one: str, other: str) -> bool:
    from packaging.version import InvalidVersion, Version

    try:
        return Version(Version(one).public) == Version(Version(other).public)
    except InvalidVersion:
        return one == other


def _header_with(package: PythonPackageFacts, words: set[str]) -> tuple[Path, str] | None:
    """A header of the package that defines one of the words, as a macro or a type."""
    for header in islice((package.folder / package.name).rglob("*.h"), HEADERS_READ) if words else ():
        definitions = " ".join(re.findall(DEFINITION, header.read_text(errors="replace")))
        if shared := words & set(re.findall(r"\w+", definitions)):
            return header, max(sorted(shared), key=len)
    return None


def _connection(package: PythonPackageFacts, is_declared: bool, finding: Finding, case: Case) -> str | None:
    """What ties the package to this failure, if anything. Bazel hides where headers are from, so names count too."""
    if is_declared and finding.kind in ("compile-error", "dependency-version", "undefined-symbol"):
        names = set(re.findall(DISTINCTIVE_NAME, " ".join(line.text for line in finding.evidence)))
        if found := _header_with(package, names):
            return f"the error is about {found[1]}, which is from {found[0]}"
    if any(f"{package.folder / package.name}/" in text for text in case.around(finding)):
        return f"the failed step used files in {package.folder / package.name}"
    if finding.subject_type in ("module", "package") and _normal(finding.subject.split(".")[0]) == _normal(
        package.name
    ):
        return f"the error is about {package.name}"
    return None


def _strays(case: Case) -> list[tuple[PythonPackageFacts, tuple[str, str] | None]]:
    """Packages of another version than the declared one, then those that no dependency holds."""
    declared = _declared(case)
    wrong, foreign = [], []
    for name, package in _imported(case).items():
        if name in declared and not _same_version(declared[name][0], package.version):
            wrong.append((package, declared[name]))
        elif name not in declared and not (case.dependency_of(package.folder) or case.is_own(package.folder)):
            foreign.append((package, None))
    return [*wrong, *foreign]


def undeclared_package(finding: Finding, case: Case) -> Finding:
    if finding.kind not in KINDS or not (
        case.facts.extensions or any(d.python_packages for d in case.facts.dependencies)
    ):
        return finding
    unconnected = []
    for package, declared in _strays(case):
        wanted = f"{declared[1]} declares {declared[0]}" if declared else "no recipe declares it"
        fact = f"Python finds {package.name} {package.version} in {package.folder}, and {wanted}"
        if not declared and package.name in TOOLS:
            continue
        if connection := _connection(package, declared is not None, finding, case):
            return _blame(finding, package, declared, (*finding.facts, fact, connection), case)
        unconnected += [fact] if declared else []
    return replace(finding, facts=(*finding.facts, *unconnected[:3]))


def _blame(
    finding: Finding, package: PythonPackageFacts, declared: tuple[str, str] | None, facts: tuple[str, ...], case: Case
) -> Finding:
    if dependency := case.dependency_of(package.folder):
        advice = f"It was installed into {dependency} by hand, or by another recipe. Rebuild {dependency}."
    else:
        advice = (
            f"Remove it from {package.folder}, or keep that folder off PYTHONPATH and out of the user's site-packages."
        )
    instead = f"instead of the declared {declared[0]}" if declared else "which no recipe declares"
    return replace(
        finding,
        kind="dependency-version",
        subject=package.name,
        subject_type="package",
        summary=f"the build used {package.name} {package.version}, {instead}",
        advice=advice,
        likely=True,
        recipe_line=None,
        facts=facts,
    )
