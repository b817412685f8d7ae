"""Extensions that are missing, in the wrong order, or imported by another name."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from packaging.requirements import InvalidRequirement, Requirement

from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import edited, entry_of, move_item, setting
from stoker.authoring.port.generation import Generation
from stoker.authoring.python_needs import Lister, with_python_needs
from stoker.diagnose.model import Finding
from stoker.recipe.easyblocks import is_a
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Part, Recipe
from stoker.system.text import decode

# Modules whose project has another name.
PROJECTS = {"yaml": "PyYAML", "PIL": "Pillow", "sklearn": "scikit-learn", "Bio": "biopython", "bs4": "beautifulsoup4"}
PROJECTS |= {"dateutil": "python-dateutil", "pkg_resources": "setuptools", "mesonpy": "meson-python", "attr": "attrs"}
_NOT_THE_PACKAGE = ("tests", "test", "docs", "examples", "benchmarks", "scripts", "setup")
_UNMET = r"(?m)^\S+ \S+ (?:requires (\S+), which is not installed|has requirement (.+?), but you have)"


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.removesuffix(".pm").lower())


def _names_for(subject: str) -> set[str]:
    """`poetry.core.masonry` may come from poetry or poetry-core."""
    words = re.split(r"[./]|::", subject.removesuffix(".pm"))
    return {_plain("".join(words[:count])) for count in range(1, len(words) + 1)} | {_plain(PROJECTS.get(words[0], ""))}


def is_incidental(package: str, finding: Finding) -> bool:
    """It has that Python module only for its own use, as IPython has ptyprocess, and would bring much else."""
    if finding.subject_type != "module" or finding.subject.endswith(".pm") or "::" in finding.subject:
        return False
    return "bundle" not in package and not any(name and name in _plain(package) for name in _names_for(finding.subject))


def reordering(finding: Finding, setback: Setback) -> Iterator[Remedy]:
    failed, extensions = setback.part, setback.recipe.extensions
    for later in extensions[extensions.index(failed) + 1 :] if failed in extensions else ():
        if {_plain(later.name), _plain(str(later.parameters.get("modulename") or later.name))} & _names_for(
            finding.subject
        ):

            def move(editor: Editor, recipe: Recipe, later: Part = later) -> None:
                if (node := entry_of(editor, recipe, later)) and (before := entry_of(editor, recipe, failed)):
                    move_item(editor, "exts_list", node, before)

            yield Remedy(f"install {later.name} before {failed.name}", edited(move), resumes=True)


def from_the_index(finding: Finding, setback: Setback, lister: Lister, generation: Generation) -> Iterator[Remedy]:
    """What `pip check` misses, or else the module that was not found."""
    texts = ["".join(found) for found in re.findall(_UNMET, setback.output)]
    module = finding.subject.partition(".")[0]
    if not texts and finding.subject_type == "module" and not finding.subject.endswith(".pm"):
        texts = [PROJECTS.get(module, module)] * (
            _plain(module) not in {_plain(part.name) for part in setback.recipe.parts}
        )
    try:
        wanted = [Requirement(text) for text in dict.fromkeys(texts)]
    except InvalidRequirement:
        return
    needer = setback.part.name if setback.part in setback.recipe.extensions else None

    def change(text: str, recipe: Recipe) -> str:
        return with_python_needs(text, recipe, wanted, lister, generation, needer)[0]

    if wanted and any(is_a(part.easyblock, "PythonPackage") for part in setback.recipe.parts):
        yield Remedy(f"add {', '.join(map(str, wanted))}", change)


def import_names(finding: Finding, setback: Setback) -> Iterator[Remedy]:
    """The name must be one that this very package installed, as its RECORD or its files tell."""
    if setback.phase != "sanity" or not setback.install_dir:
        return
    for part in setback.recipe.parts:
        options = part.parameters.get("options") or {}
        written = part.parameters.get("modulename") or options.get("modulename") or part.name
        if not is_a(part.easyblock, "PythonPackage") or _plain(str(written)) not in _names_for(finding.subject):
            continue
        names = _installed_modules(part, setback)
        if not names or any(f"{written}.".startswith(f"{name}.") for name in names):
            continue
        # Only the likeliest: if that can't be imported, a helper beside it must not pass in its place.
        name = max(sorted(names), key=lambda name: (name[0] != "_", likeness(name, part.name)))
        is_own = part is setback.recipe.package
        change = setting("options", options | {"modulename": name}) if is_own else setting("modulename", name, part)
        yield Remedy(f"import {part.name} as {name}", change, resumes=True)


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, _plain(one), _plain(other)).ratio()


def perl_names(setback: Setback) -> Iterator[Remedy]:
    """A Perl package is checked by its name, which may be that of its distribution and not of a module."""
    package, root = setback.recipe.package, setback.install_dir
    if setback.phase != "sanity" or not root or not is_a(package.easyblock, "PerlModule") or setback.recipe.extensions:
        return
    paths = (re.sub(r".*/perl5/((site_perl|[\d.]+|\w+-linux[\w-]*)/)*", "", str(path)) for path in root.rglob("*.pm"))
    names = [path.removesuffix(".pm").replace("/", "::") for path in paths if path[0] != "/"]
    options = package.parameters.get("options") or {}
    if names and (options.get("modulename") or package.name) not in names:
        name = max(sorted(names), key=lambda name: likeness(name, package.name))
        yield Remedy(f"load {package.name} as {name}", setting("options", options | {"modulename": name}), resumes=True)


def _installed_modules(part: Part, setback: Setback) -> set[str]:
    assert setback.install_dir
    records = list(setback.install_dir.glob("lib/python*/site-packages/*.dist-info/RECORD"))
    own = [file for file in records if _plain(file.parent.name.partition("-")[0]) == _plain(part.name)]
    own = own or [file for file in records if file.parent.name.endswith(f"-{part.version}.dist-info")]
    paths = [
        line.partition(",")[0]
        for file in own or records[: len(records) == 1]
        for line in decode(file.read_bytes()).splitlines()
    ]
    return modules_among(paths)


def modules_among(paths: list[str]) -> set[str]:
    """A namespace such as `google` can always be imported, so the packages in it count instead."""
    known, names = set(paths), set()
    for parts in (path.split("/") for path in paths if path.endswith((".py", ".so"))):
        depths = (at for at in range(1, len(parts)) if "/".join((*parts[:at], "__init__.py")) in known)
        words = [part.partition(".")[0] for part in parts[: next(depths, len(parts))]]
        if all(map(str.isidentifier, words)) and words[0] not in _NOT_THE_PACKAGE:
            names.add(".".join(words))
    return names
