"""A recipe that does not fit its sources: its builder, start folder or patch levels, or stale Autotools files."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from stoker.authoring.fix.model import Change, Remedy, Setback
from stoker.authoring.fix.writing import appending, edited, in_turn, setting
from stoker.authoring.port.release import patch_nodes
from stoker.recipe.easyblocks import is_a, parameters_of
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Patch, Recipe
from stoker.recipe.parameters import COMMON
from stoker.sources import diff
from stoker.sources.layout import beside_recipe

# The file that tells each builder, the better first, and the tools that it needs.
BUILDERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "configure": ("ConfigureMake", ()),
    "CMakeLists.txt": ("CMakeMake", ("CMake",)),
    "meson.build": ("MesonNinja", ("Meson", "Ninja")),
    "pyproject.toml": ("PythonPackage", ()),
    "setup.py": ("PythonPackage", ()),
    "Makefile.PL": ("PerlModule", ()),
    "Build.PL": ("PerlModule", ()),
    "configure.ac": ("ConfigureMake", ()),
    "configure.in": ("ConfigureMake", ()),
    "Makefile": ("ConfigureMake", ()),
    "makefile": ("ConfigureMake", ()),
}
DEEPEST = 3
_LACKS_ITS_FILE = re.compile(
    r"configure: (No such file|Permission denied)|not appear to contain CMakeLists"
    r"|contains? (a build file )?meson\.build"
    r"|no makefile found|Neither 'setup.py' nor|Makefile.PL.*No such"
    r"|start_dir .* is not a folder|No rule to make target .install"
)
_IS_STALE = re.compile(
    r"(aclocal|automake)-\d[\d.]*'?:? (is missing|(command )?not found)|libtool: Version mismatch"
    r"|cannot (guess build type"
    r"|find (required auxiliary files|install-sh|input file: .\S*Makefile\.in))|configure: line \d+: syntax error"
)


def is_stale(setback: Setback) -> bool:
    return bool(_IS_STALE.search(setback.output))


def regenerating() -> Change:
    return appending("preconfigopts", "autoreconf -fi && ")


def rearranging(setback: Setback) -> Iterator[tuple[Remedy, tuple[str, ...]]]:
    """Each comes with the tools that it may need."""
    source, package = setback.source_dir, setback.recipe.package
    if not source or setback.part is not package or not _LACKS_ITS_FILE.search(setback.output + setback.cause):
        return
    found = [
        (folder, name)
        for depth in range(DEEPEST)
        for name in BUILDERS
        for file in sorted(source.glob("*/" * depth + name))
        if not re.search(
            r"(?i)(^|/)(tests?|examples?|docs?|contrib|third.party)(/|$)",
            folder := str(file.parent.relative_to(source)),
        )
    ]
    found.sort(
        key=lambda pair: (
            "Makefile" in pair[1].title() and ".PL" not in pair[1],
            pair[0].count("/") + (pair[0] != "."),
            not _is_like(package.easyblock, pair[1]),
        )
    )
    for folder, name in found[:4]:
        if found_way := _building_with(name, folder, source, setback.recipe):
            yield found_way


def _is_like(easyblock: str, file: str) -> bool:
    wanted = BUILDERS[file][0]
    return is_a(easyblock, wanted) and (wanted == "CMakeMake" or not is_a(easyblock, "CMakeMake"))


def _building_with(name: str, folder: str, source: Path, recipe: Recipe) -> tuple[Remedy, tuple[str, ...]] | None:
    package, (easyblock, tools) = recipe.package, BUILDERS[name]
    steps: dict[str, Change] = {}
    if not _is_like(package.easyblock, name):
        steps[f"build with {easyblock}"] = _with_easyblock(easyblock)
    if (package.parameters.get("start_dir") or ".").rstrip("/") != folder:
        steps[f"start in {folder}"] = setting("start_dir", folder) if folder != "." else _without("start_dir")
    if name == "configure" and not (source / folder / name).stat().st_mode & 0o100:
        steps["make configure executable"] = appending("preconfigopts", "chmod +x configure && ")
    elif name.startswith("configure.") and not (source / folder / "configure").exists():
        steps["make configure with autoreconf"], tools = regenerating(), ("Autotools",)
    elif name.lower() == "makefile" and package.easyblock != "MakeCp" and not package.parameters.get("skipsteps"):
        steps["leave out configure, which it lacks"] = in_turn(
            setting("skipsteps", ["configure"]), appending("installopts", "PREFIX=%(installdir)s prefix=%(installdir)s")
        )
    return (Remedy(" and ".join(steps), in_turn(*steps.values())), tools) if steps else None


def _with_easyblock(easyblock: str) -> Change:
    """The parameters that only the old one has go with it."""

    def edit(editor: Editor, recipe: Recipe) -> None:
        for name in {*(parameters_of(recipe.package.easyblock) or ())} - {*(parameters_of(easyblock) or ()), *COMMON}:
            _remove(editor, name)
        if editor.assignments("easyblock"):
            editor.assign("easyblock", repr(easyblock))
        else:
            editor.insert(editor.start(editor.assignments("name")[0]), f"easyblock = {easyblock!r}\n\n")

    return edited(edit)


def _without(name: str) -> Change:
    return edited(lambda editor, _: _remove(editor, name))


def _remove(editor: Editor, name: str) -> None:
    for node in editor.assignments(name):
        end = editor.line_end(node)
        editor.replace_span(editor.start(node), end + (2 if editor.text.startswith("\r\n", end) else 1), "")


def patch_places(setback: Setback) -> Iterator[Remedy]:
    """The level and the folder at which the files that the failed patch names exist."""
    part, source = setback.part, setback.source_dir
    if not source or not (setback.phase == "patch" or "patch" in setback.cause):
        return
    for at, patch in enumerate(part.patches):
        file = next(filter(Path.is_file, map(Path, beside_recipe(patch.file))), None)
        if file and patch.copy_to is None and file.name in setback.cause:
            names = [section.names for section in diff.changed(diff.sections(file.read_bytes()))]
            for level, folder in list(_places(names, source))[:3]:
                if (level, folder or None) != (patch.level, patch.subdir):
                    where = f" in {folder}" * bool(folder)

                    def edit(
                        editor: Editor,
                        recipe: Recipe,
                        at: int = at,
                        place: tuple[int, str] = (level, folder),
                        patch: Patch = patch,
                    ) -> None:
                        own = next(
                            each
                            for each in recipe.parts
                            if each.name == part.name and bool(each.line) == bool(part.line)
                        )
                        _place(editor, patch_nodes(editor, recipe, own)[at], patch, *place)

                    yield Remedy(f"apply {file.name} at level {level}{where}", edited(edit))


def _places(names: list[list[str]], source: Path) -> Iterator[tuple[int, str]]:
    for depth in range(DEEPEST + 1):
        folders = [source] if not depth else sorted(filter(Path.is_dir, source.glob("/".join("*" * depth))))
        for folder in folders:
            for level in range(6):
                stripped = [["/".join(name.split("/")[level:]) for name in pair] for pair in names]
                if names and all(
                    any(name and (folder / name.lstrip("/")).is_file() for name in pair) for pair in stripped
                ):
                    yield level, "" if folder == source else str(folder.relative_to(source))


def _place(editor: Editor, node: ast.expr, patch: Patch, level: int, folder: str) -> None:
    named = node.elts[0] if isinstance(node, ast.Tuple | ast.List) else node
    name = (
        repr(patch.file.filename)
        if isinstance(named, ast.Dict)
        else editor.text[editor.start(named) : editor.end(named)]
    )
    more = "".join(f", {key!r}: {value!r}" for key, value in (("sourcepath", folder), ("opts", patch.options)) if value)
    editor.replace(node, f"{{'name': {name}, 'level': {level}{more}}}" if more else f"({name}, {level})")
