"""Sanity paths that name the right file in the wrong place. One that the install lacks altogether is left to fail."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import appending, edited, setting
from stoker.authoring.installed import paths_to_check
from stoker.recipe.easyblocks import is_a
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand_text
from stoker.system.text import decode

_ROLES = {"sbin": "bin", "libexec": "bin", "scripts": "bin"}
_ASIDE = {"doc", "docs", "example", "examples", "test", "tests", "completions", "src"}


def moved_paths(setback: Setback) -> Iterator[Remedy]:
    root, package = setback.install_dir, setback.recipe.package
    if setback.phase != "sanity" or not root or not any(finding.rule == "sanity-path" for finding in setback.findings):
        return
    written = package.parameters.get("sanity_check_paths")
    if not written:
        paths = paths_to_check(root, package.name)
        if package.easyblock[:3] != "EB_" and paths["files"]:
            yield Remedy(
                "check for what it installs, in place of bin and lib", setting("sanity_check_paths", paths), True
            )
        return
    entries = [(kind, entry) for kind in ("files", "dirs") for entry in written.get(kind, ()) if isinstance(entry, str)]
    wanted = {entry: (kind, expand_text(entry, package.templates)) for kind, entry in entries}
    absent = {entry: (kind, path) for entry, (kind, path) in wanted.items() if not _exists(root, path)}
    checked = [path for _, path in wanted.values()]
    yield from _other_libraries([path for _, path in absent.values()], checked, setback)
    present = [path.relative_to(root) for path in sorted(root.rglob("*"))]
    present = [path for path in present if path.parts[0] != "easybuild" and str(path) not in checked]
    found = {
        entry: elsewhere(Path(path), kind, present, root, package.version) for entry, (kind, path) in absent.items()
    }
    if moves := {entry: new for entry, new in found.items() if new}:
        told = ", ".join(f"{new} for {absent[entry][1]}" for entry, new in moves.items())
        yield Remedy(f"check {told}", edited(lambda editor, recipe: _move(editor, recipe, moves)), resumes=True)


def _exists(root: Path, path: str) -> bool:
    twin = re.sub(r"^lib(64)?\b", lambda lib: "lib" if lib[1] else "lib64", path)
    return any((root / each).is_file() or any((root / each).glob("*")) for each in (path, twin))


def _other_libraries(absent: list[str], checked: list[str], setback: Setback) -> Iterator[Remedy]:
    """A library that exists only as the other kind is built, not checked away."""
    assert setback.install_dir
    package = setback.recipe.package
    for ending, other, kind in ((".so", ".a", "shared"), (".a", ".so", "static")):
        twins = [path.removesuffix(ending) + other for path in absent if path.endswith(ending)]
        if not any(_exists(setback.install_dir, twin) for twin in twins):
            continue
        what = f"build the {kind} library"
        if not is_a(package.easyblock, "CMakeMake"):
            word = "--default-library=both" if is_a(package.easyblock, "MesonNinja") else f"--enable-{kind}"
            yield Remedy(what, appending("configopts", word))
            continue
        old = package.parameters.get("configopts") or ""
        if isinstance(old, str) and any(path.endswith(other) for path in checked):
            rest = re.sub(r"-DBUILD_SHARED_LIBS\S*", "", old).strip()
            both = [f"{rest} -DBUILD_SHARED_LIBS={value}".lstrip() for value in ("OFF", "ON")]
            yield Remedy("build twice, for the static and the shared library", setting("configopts", both))
        else:
            yield Remedy(what, appending("configopts", f"-DBUILD_SHARED_LIBS={'ON' if kind == 'shared' else 'OFF'}"))
        lists = setback.start_dir and setback.start_dir / "CMakeLists.txt"
        text = decode(lists.read_bytes()) if lists and lists.is_file() else ""
        for option in re.findall(rf"(?i)option\s*\(\s*(\w*{kind}\w*)", text)[:2]:
            yield Remedy(f"{what} with {option}", appending("configopts", f"-D{option}=ON"))


def elsewhere(path: Path, kind: str, present: list[Path], root: Path, version: str) -> str | None:
    """The one file that is surely meant. Its name may differ in case, punctuation, or the package's own version."""
    fitting = [each for each in present if _is_related(path, each, kind, root)]
    for form in (str, partial(_loosely, version=version)):
        alike = [each for each in fitting if form(each.name) == form(path.name) and _exists(root, str(each))]
        if len({(root / each).resolve() for each in alike}) == 1:
            return str(min(alike, key=lambda each: len(str(each))))
        if alike:
            return None
    return None


def _is_related(wanted: Path, found: Path, kind: str, root: Path) -> bool:
    """A program stays a program, and a header a header. Folders may come or go between, but not be exchanged."""
    if (root / found).is_dir() != (kind == "dirs"):
        return False
    old, new = _folders(wanted), _folders(found)
    if _ASIDE & (set(new) - set(old)) or (old[:1] == ["bin"] and not (root / found).stat().st_mode & 0o111):
        return False
    if any(side[:1] in (["bin"], ["include"], ["lib"]) for side in (old, new)) and old and new and old[0] != new[0]:
        return old[-1] == new[-1] in ("pkgconfig", "cmake")
    return set(old) <= set(new) or set(new) <= set(old)


def _folders(path: Path) -> list[str]:
    """lib64 is lib, and python3.11 is python3.10."""
    return [_ROLES.get(name, re.sub(r"[-_.\d]+$", "", name.lower())) for name in path.parent.parts]


def _loosely(name: str, version: str) -> str:
    """Other numbers tell packages and interfaces apart, as in libx264 and libx265."""
    numbers = version.split(".")
    own = "|".join(re.escape(".".join(numbers[:count])) for count in range(len(numbers), 0, -1))
    return re.sub(rf"[-_.](?:{own})(?![.]?\d)|[-_]", "", name.lower())


def _move(editor: Editor, recipe: Recipe, moves: dict[str, str]) -> None:
    nodes = [node for each in editor.assignments("sanity_check_paths") for node in ast.walk(each)]
    literal = [node for node in nodes if isinstance(node, ast.Constant) and node.value in moves]
    if {node.value for node in literal} == moves.keys():
        for node in literal:
            editor.replace(node, repr(moves[str(node.value)]))
        return
    old: dict[str, list[Any]] = recipe.package.parameters["sanity_check_paths"]
    lists = {
        kind: [moves.get(entry, entry) if isinstance(entry, str) else entry for entry in old[kind]] for kind in old
    }
    editor.assign(
        "sanity_check_paths", "{\n" + "".join(f"    {kind!r}: {each!r},\n" for kind, each in lists.items()) + "}"
    )
