"""A recipe that does not fit its sources: its builder, start folder or patch levels."""

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches
from glob import escape
from pathlib import Path

from stoker.authoring.fix.copying import copying, install_place
from stoker.authoring.fix.extensions import likeness
from stoker.authoring.fix.model import Change, Remedy, Setback
from stoker.authoring.fix.tidying import regenerating
from stoker.authoring.fix.writing import appending, edited, in_turn, setting, with_easyblock, without
from stoker.authoring.port.release import patch_nodes
from stoker.recipe.easyblocks import is_a
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Part, Patch, Recipe
from stoker.recipe.templates import expand_text
from stoker.sources import diff
from stoker.sources.layout import beside_recipe
from stoker.system.text import decode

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
MOST_WAYS = 4
OF_COMPILING = ("missing-pic", "undefined-symbol", "compile-error", "toolchain-too-new")
_IS_ASIDE = re.compile(r"(?i)(^|/)(tests?|examples?|docs?|contrib|third.party)(/|$)")
_IS_FOREIGN = re.compile(
    r"(?i)(^|/)(win(dows|nt|ce|dll|\d\d)?|msvc|mingw\d*|(ms)?dos|os2|mac(os|osx)?|darwin|vms|amiga|atari|beos|acorn"
    r"|android|ios)(/|$)"
)
_IS_NATIVE = re.compile(r"(?i)(^|/)(unix|linux|posix|src|source)$")
_NO_SUCH_FILE = re.compile(
    r"(?m)(?:^|\s)(?:\./)?(\w[\w./-]*): No such file or directory$|cannot (?:open|stat) '?(?:\./)?(\w[\w./-]*)"
)
_LACKS_ITS_FILE = re.compile(
    r"configure: (No such file|Permission denied)|not appear to contain CMakeLists"
    r"|contains? (a build file )?meson\.build"
    r"|no makefile found|Neither 'setup.py' nor|Makefile.PL.*No such"
    r"|start_dir .* is not a folder|No rule to make target .install"
)


def rearranging(setback: Setback) -> Iterator[tuple[Remedy, tuple[str, ...]]]:
    """Each comes with the tools that it may need."""
    source, package = setback.source_dir, setback.recipe.package
    if not source or setback.part is not package:
        return
    # Without sanity paths, a bundled project in another folder would pass for the package.
    is_guarded = bool(package.parameters.get("sanity_check_paths"))
    yield from ((remedy, ()) for remedy in _installing(setback))
    if _LACKS_ITS_FILE.search(setback.output + setback.cause) or _has_nothing_to_configure(setback):
        is_wheel = any(each.filename.endswith(".whl") for each in package.sources[:1])
        if is_wheel and not is_a(package.easyblock, "PythonPackage"):
            yield Remedy("build with PythonPackage", with_easyblock("PythonPackage")), ()
        if package.parameters.get("start_dir") and not setback.start_dir:
            yield from ((remedy, ()) for remedy in _other_start(source, package))
        if (
            setback.phase == "build"
            and not _names_makefile(package)
            and (named := _named_makefile(package, "installopts"))
        ):
            yield Remedy(f"build with {named}, as it installs", appending("buildopts", named)), ()
        if _is_like(package.easyblock, "configure") and setback.phase == "configure" and _names_makefile(package):
            yield Remedy("leave out configure, which it lacks", _skipping_configure), ()
        found = [(folder, name) for name in BUILDERS for folder in _folders_with(name, source)]
        found.sort(key=lambda pair: _remoteness(pair[0], pair[1], setback.recipe))
        found = [pair for pair in found if is_guarded or pair[0] == found[0][0]]
        ways = [way for folder, name in found for way in _building_with(name, folder, source, setback.recipe)]
        yield from ways[:MOST_WAYS]
        yield from ((remedy, ()) for remedy in copying(setback))
    name = "".join(next(iter(_NO_SUCH_FILE.findall(setback.output)), ()))
    is_header = setback.findings[0].subject_type == "header"
    if name and not is_header and setback.start_dir and not (setback.start_dir / name).exists():
        folders = sorted(_folders_with(name, source), key=lambda folder: -likeness(folder, package.name))
        for folder in folders[: MOST_WAYS if is_guarded else 1]:
            yield Remedy(f"start in {folder}", _starting_in(folder)), ()


def _has_nothing_to_configure(setback: Setback) -> bool:
    """The recipe's own `preconfigopts` may fail before the builder can say that its file is absent."""
    package, folder = setback.recipe.package, setback.start_dir
    if setback.phase != "configure" or not folder or {"srcdir", "configure_cmd"} & package.parameters.keys():
        return False
    own = [name for name in BUILDERS if _is_like(package.easyblock, name)]
    return bool(own) and not any((folder / name).exists() for name in own)


def _installing(setback: Setback) -> Iterator[Remedy]:
    """For a makefile whose `install` is absent, or leads elsewhere."""
    package, root = setback.recipe.package, setback.install_dir
    installed = (path for path in root.iterdir() if path.name != "easybuild") if root and root.is_dir() else ()
    is_empty = setback.phase == "sanity" and not any(path.is_file() or any(path.glob("*")) for path in installed)
    if (setback.phase == "install" or is_empty) and setback.makefile and _is_like(package.easyblock, "Makefile"):
        given = str(package.parameters.get("installopts"))
        named = _named_makefile(package, "buildopts") * (not _named_makefile(package, "installopts"))
        has_target = named or "No rule to make target" not in setback.output
        words = " ".join(each for each in (named, install_place(setback.makefile)) if each and each not in given)
        if words and has_target and setback.findings[0].kind not in OF_COMPILING:
            yield Remedy(f"install with {words}", appending("installopts", words))
        yield from copying(setback)
        targets = re.findall(r"(?m)^(linux|generic|posix)[ \t]*:(?!=)", setback.makefile)
        if targets and not set(targets) & set(str(package.parameters.get("buildopts")).split()):
            yield Remedy(f"build the makefile's target {targets[0]}", appending("buildopts", targets[0]))


def _other_start(source: Path, package: Part) -> Iterator[Remedy]:
    """A folder that was renamed a little, and then none."""
    written = expand_text(package.parameters["start_dir"], package.templates)
    folders = [str(path.relative_to(source)) for depth in ("*", "*/*") for path in source.glob(depth) if path.is_dir()]
    for folder in (*get_close_matches(written, folders, 1, 0.8), "."):
        yield Remedy(f"start in {folder}", _starting_in(folder))


def _starting_in(folder: str) -> Change:
    return setting("start_dir", folder) if folder != "." else without("start_dir")


def _skipping_configure(text: str, recipe: Recipe) -> str:
    steps = dict.fromkeys(("configure", *recipe.package.parameters.get("skipsteps", ())))
    return setting("skipsteps", list(steps))(text, recipe)


def _named_makefile(package: Part, options: str) -> str:
    """The words that lead make to another makefile than that of the start folder."""
    return " ".join(re.findall(r"""(?<![^\s'"])-[fC]\s+[^\s'"]+""", str(package.parameters.get(options))))


def _names_makefile(package: Part) -> bool:
    return bool(_named_makefile(package, "buildopts"))


def _folders_with(name: str, source: Path) -> list[str]:
    patterns = ("*/" * depth + escape(name) for depth in range(DEEPEST))
    found = (file.relative_to(source) for pattern in patterns for file in sorted(source.glob(pattern)))
    folders = (str(file.parents[len(Path(name).parts) - 1]) for file in found)
    return [folder for folder in folders if not (_IS_ASIDE.search(folder) or _IS_FOREIGN.search(folder))]


def _remoteness(folder: str, name: str, recipe: Recipe) -> tuple[object, ...]:
    """What the recipe's dependencies and options were written for comes first, then the nearest."""
    easyblock, tools = BUILDERS[name]
    parameters, listed = recipe.package.parameters, {each.name for each in recipe.dependencies}
    is_plain = name.lower() == "makefile"
    is_meant = (
        bool(tools and tools[0] in listed)
        or (is_plain and bool(parameters.get("installopts") or parameters.get("files_to_copy")))
        or (easyblock == "CMakeMake" and "-D" in str(parameters.get("configopts")))
    )
    is_like = _is_like(recipe.package.easyblock, name) and not is_plain
    return not is_meant, len(Path(folder).parts), not _IS_NATIVE.search(folder), not is_like


def _is_like(easyblock: str, file: str) -> bool:
    wanted = BUILDERS[file][0]
    if wanted == "CMakeMake" and is_a(easyblock, "CMakeNinja"):
        return True
    return is_a(easyblock, wanted) and (wanted == "CMakeMake" or not is_a(easyblock, "CMakeMake"))


def _building_with(name: str, folder: str, source: Path, recipe: Recipe) -> Iterator[tuple[Remedy, tuple[str, ...]]]:
    package, (easyblock, tools) = recipe.package, BUILDERS[name]
    is_plain, skipped = name.lower() == "makefile", package.parameters.get("skipsteps", ())
    steps: dict[str, Change] = {}
    if not _is_like(package.easyblock, name):
        steps[f"build with {easyblock}"] = with_easyblock(easyblock)
    if list(skipped) == ["configure"] and not is_plain:
        steps["run its configure step"] = without("skipsteps")
    if name == "configure" and not (source / folder / name).stat().st_mode & 0o100:
        steps["make configure executable"] = appending("preconfigopts", "chmod +x configure && ")
    elif name.startswith("configure.") and not (source / folder / "configure").exists():
        steps["make configure with autoreconf"], tools = regenerating(), ("Autotools",)
    elif is_plain and not is_a(package.easyblock, "MakeCp") and "configure" not in skipped:
        changes: list[Change] = [_skipping_configure]
        if "installdir" not in str(package.parameters.get("installopts")):
            changes.append(appending("installopts", install_place(decode((source / folder / name).read_bytes()))))
        steps["leave out configure, which it lacks"] = in_turn(*changes)
    ways = [steps]
    if (package.parameters.get("start_dir") or ".").rstrip("/") != folder:
        ways = [steps | {f"start in {folder}": _starting_in(folder)}]
        if is_plain and folder != "." and not _names_makefile(package):
            naming = (appending(step, f"-f {folder}/{name}") for step in ("buildopts", "installopts"))
            ways.append(steps | {f"use {folder}/{name}": in_turn(*naming)})
    yield from ((Remedy(" and ".join(way), in_turn(*way.values())), tools) for way in ways if way)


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
