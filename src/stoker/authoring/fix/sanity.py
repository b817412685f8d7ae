"""Sanity paths that name the right file in the wrong place. One that the install lacks altogether is left to fail."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import appending, edited, setting
from stoker.authoring.installed import paths_to_check
from stoker.recipe.easyblocks import is_a
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand_text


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
    absent = {
        entry: (kind, path)
        for kind, entry in entries
        if not _exists(root, path := expand_text(entry, package.templates))
    }
    yield from _other_libraries([path for _, path in absent.values()], setback)
    present = [
        str(path.relative_to(root))
        for path in sorted(root.rglob("*"))
        if path.relative_to(root).parts[0] != "easybuild"
    ]
    moves = {entry: new for entry, (kind, path) in absent.items() if (new := _elsewhere(path, kind, present, root))}
    if moves:
        told = ", ".join(f"{new} for {absent[entry][1]}" for entry, new in moves.items())
        yield Remedy(f"check {told}", edited(lambda editor, recipe: _move(editor, recipe, moves)), resumes=True)


def _exists(root: Path, path: str) -> bool:
    twin = re.sub(r"^lib(64)?\b", lambda lib: "lib" if lib[1] else "lib64", path)
    return any((root / each).is_file() or any((root / each).glob("*")) for each in (path, twin))


def _other_libraries(absent: list[str], setback: Setback) -> Iterator[Remedy]:
    """A library that exists only as the other kind is built, not checked away."""
    assert setback.install_dir
    easyblock = setback.recipe.package.easyblock
    for ending, other, kind in ((".so", ".a", "shared"), (".a", ".so", "static")):
        if any(
            path.endswith(ending) and _exists(setback.install_dir, path.removesuffix(ending) + other) for path in absent
        ):
            if is_a(easyblock, "CMakeMake"):
                word = f"-DBUILD_SHARED_LIBS={'ON' if kind == 'shared' else 'OFF'}"
            else:
                word = "--default-library=both" if is_a(easyblock, "MesonNinja") else f"--enable-{kind}"
            yield Remedy(f"build the {kind} library", appending("configopts", word))


def _elsewhere(path: str, kind: str, present: list[str], root: Path) -> str | None:
    """The same name in another folder, or the same but for case, punctuation or a version."""
    fitting = [each for each in present if (root / each).is_dir() == (kind == "dirs") and _exists(root, each)]
    name, folder = Path(path).name, Path(path).parts[0].removesuffix("64")
    for form in (str, _loosely):
        if alike := [each for each in fitting if form(Path(each).name) == form(name)]:
            return min(alike, key=lambda each: (not each.startswith(folder), len(each)))
    return None


def _loosely(name: str) -> str:
    return re.sub(r"[-_.]?\d[\d.]*(?<!\.)|[-_]", "", name.lower())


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
