"""Move a recipe to another release of its package: the version, the patches and the checksums."""

import ast
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from stoker.authoring.port.written import PatchTrial
from stoker.errors import InputError, StokerError
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.injection import files_of, with_checksums
from stoker.recipe.edit.lists import remove_item, written_items
from stoker.recipe.edit.new_version import is_itself
from stoker.recipe.model import Checksum, Part, Recipe, Source
from stoker.recipe.reading.reader import with_text
from stoker.recipe.templates import expand_text
from stoker.sources.patch import AlreadyAppliedError, apply_patch
from stoker.sources.unpack import unpack
from stoker.sources.verify import digest

Fetch = Callable[[Source], Path]


def with_release(text: str, recipe: Recipe, version: str) -> str:
    """The checksums are still the old ones. Patches keep their names, also where the version was part of them."""
    editor = Editor(text, recipe.path)
    if len(nodes := editor.assignments("version")) == 1:
        editor.replace_value(nodes[0].value, version)
    else:
        editor.assign("version", repr(version))
    for part, node in _entries(editor, recipe):
        if is_itself(part, recipe) and isinstance(node.elts[1], ast.Constant):
            editor.replace_value(node.elts[1], version)
    new = with_text(recipe, text := editor.result())
    editor = Editor(text, recipe.path)
    for old_part, part in zip(recipe.parts, new.parts, strict=True):
        for old, patch, item in zip(old_part.patches, part.patches, patch_nodes(editor, new, part), strict=False):
            if old.file.filename != patch.file.filename:
                editor.replace(item.elts[0] if isinstance(item, ast.Tuple) else item, repr(old.file.filename))
    return editor.result()


def try_patches(old: Recipe, new: Recipe, fetch: Fetch) -> list[PatchTrial]:
    """Those of each part that moved, one on top of the other, on the new sources."""
    trials: list[PatchTrial] = []
    for before, part in zip(old.parts, new.parts, strict=True):
        if part.patches and part.version != before.version:
            with tempfile.TemporaryDirectory(prefix="stoker-port-") as scratch:
                folder = _unpacked(part, Path(scratch), fetch)
                for patch in part.patches:
                    file = fetch(_unchecked(patch.file))
                    try:
                        apply_patch(patch, file, folder, _run)
                        trials.append(PatchTrial(patch.file.filename, "applies"))
                    except AlreadyAppliedError:
                        trials.append(PatchTrial(patch.file.filename, "already upstream"))
                    except StokerError as error:
                        trials.append(PatchTrial(patch.file.filename, "fails", error.cause.replace(f"{scratch}/", "")))
    return trials


def without_patches(text: str, recipe: Recipe, names: set[str]) -> str:
    editor = Editor(text, recipe.path)
    for part in recipe.parts:
        patches, files = patch_nodes(editor, recipe, part), files_of(recipe, part)
        checksums = _listed(editor, recipe, part, "checksums")
        gone = [node for patch, node in zip(part.patches, patches, strict=True) if patch.file.filename in names]
        if gone and len(checksums) == len(files):
            gone += [node for file, node in zip(files, checksums, strict=True) if file.filename in names]
        for node in gone:
            _remove_with_comment(editor, node)
    return editor.result()


def _remove_with_comment(editor: Editor, node: ast.expr) -> None:
    """The comment above it goes too, unless the next item has none, and so may share it."""
    start = editor.start(node)
    above = re.search(r"(?<=\n)((?:[ \t]*#.*\n)+)[ \t]*\Z", editor.text[:start])
    if above and re.match(r"\s*[]#]", editor.text[editor.line_end(node) :]):
        editor.replace_span(*above.span(1), "")
    remove_item(editor, node)


def with_new_checksums(text: str, old: Recipe, new: Recipe, fetch: Fetch) -> str:
    """A file that the old release had too keeps its checksum."""
    known = {
        (source.filename, *source.download_urls()): source.checksums[0][0]
        for part in old.parts
        for source in files_of(old, part)
        if source.checksums and len(source.checksums[0]) == 1 and not source.git
    }
    checksums = {
        source: known.get((source.filename, *source.download_urls()))
        or Checksum("sha256", digest(fetch(_unchecked(source)), "sha256"))
        for part in new.parts
        for source in files_of(new, part)
    }
    return with_checksums(text, new, checksums)


def _unchecked(source: Source) -> Source:
    return replace(source, checksums=())


def _unpacked(part: Part, scratch: Path, fetch: Fetch) -> Path:
    """The folder of the first source, where patches are applied."""
    folders = [
        unpack(
            fetch(_unchecked(source)),
            scratch,
            extract_cmd=source.extract_cmd and expand_text(source.extract_cmd, {"builddir": str(scratch)}),
            options=part.parameters.get("unpack_options") or "",
            run=_run,
        )
        for source in part.sources
    ]
    return folders[0] if folders else scratch


def _run(command: str, folder: Path) -> None:
    done = subprocess.run(["bash", "-c", command], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise StokerError(f"`{command}` failed with exit status {done.returncode}")


def _entries(editor: Editor, recipe: Recipe) -> list[tuple[Part, ast.Tuple]]:
    """The extensions and components that are written out."""
    found: list[tuple[Part, ast.expr]] = []
    for name, parts in (("exts_list", recipe.extensions), ("components", recipe.components)):
        if len(nodes := written_items(editor, name)) == len(parts):
            found += zip(parts, nodes, strict=True)
    return [(part, node) for part, node in found if isinstance(node, ast.Tuple) and len(node.elts) > 1]


def _listed(editor: Editor, recipe: Recipe, part: Part, name: str) -> list[ast.expr]:
    """The items of one of a part's lists."""
    nodes = written_items(editor, name) if part is recipe.package else []
    for options in (node.elts[-1] for each, node in _entries(editor, recipe) if each is part):
        if isinstance(options, ast.Dict):
            lists = [v for k, v in zip(options.keys, options.values, strict=True) if getattr(k, "value", "") == name]
            nodes = [item for value in lists if isinstance(value, ast.List) for item in value.elts]
    return nodes


def patch_nodes(editor: Editor, recipe: Recipe, part: Part) -> list[ast.expr]:
    nodes = _listed(editor, recipe, part, "patches")
    if len(nodes) != len(part.patches):
        raise InputError(
            "cannot move this recipe: its patches are not a plain list", file=recipe.path, line=part.line or None
        )
    return nodes
