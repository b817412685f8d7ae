"""Write another toolchain and other dependencies into a recipe's text, changing as little as will do."""

import ast
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.lists import written_items
from stoker.recipe.model import Dependency, Recipe, ToolchainName
from stoker.recipe.reading.reader import with_text

Entry = ast.Tuple | ast.List
Changes = Mapping[int, Dependency]  # by position in `recipe.dependencies`


def rewritten(text: str, recipe: Recipe, toolchain: ToolchainName, changes: Changes) -> str:
    """Versions go first, since suffixes and other versions often follow them through a variable or a template."""
    wanted = [changes.get(at, old) for at, old in enumerate(recipe.dependencies)]
    editor = Editor(text, recipe.path)
    literals = _variables(editor, recipe, wanted)
    if toolchain != recipe.toolchain:
        literals |= _toolchain_literals(editor, toolchain)
    for literal, value in literals.items():
        editor.replace(literal, _quoted(editor, literal, value))
    _set_own_suffix(editor, recipe, wanted)
    text = editor.result()
    for with_suffixes in (False, True):
        current, editor = with_text(recipe, text), Editor(text, recipe.path)
        if len(current.dependencies) != len(wanted):
            break
        entries = {
            id(node): (node, old, new)
            for old, new in zip(current.dependencies, wanted, strict=True)
            if (node := _entry_of(editor, old))
        }
        for node, old, new in entries.values():
            _set_entry(editor, node, old, new, with_suffixes)
        text = editor.result()
    if _plain(with_text(recipe, text).dependencies) != _plain(wanted):
        text = _with_whole_lists(text, recipe, wanted)
    return text


def _plain(dependencies: Sequence[Dependency]) -> list[Dependency]:
    return [replace(dependency, line=0) for dependency in dependencies]


def _quoted(editor: Editor, like: ast.expr, value: str) -> str:
    return f'"{value}"' if editor.text[editor.start(like)] == '"' and repr(value) == f"'{value}'" else repr(value)


def _toolchain_literals(editor: Editor, toolchain: ToolchainName) -> dict[ast.expr, str]:
    """With their new values. A toolchain that is computed is written out at once."""
    nodes, fields = editor.assignments("toolchain"), {"name": toolchain.name, "version": toolchain.version}
    if len(nodes) != 1 or not isinstance(value := nodes[0].value, ast.Dict):
        editor.assign("toolchain", repr(fields))
        return {}
    written = {getattr(key, "value", None): item for key, item in zip(value.keys, value.values, strict=True)}
    return {_literal_behind(editor, written[key]) or written[key]: fields[key] for key in fields if key in written}


def _entry_of(editor: Editor, dependency: Dependency) -> Entry | None:
    entries = [node for node in ast.walk(editor.tree) if isinstance(node, Entry) and len(node.elts) > 1]
    named = [node for node in entries if getattr(node.elts[0], "value", None) == dependency.name]
    on_line = [node for node in entries if node.lineno == dependency.line and isinstance(node, ast.Tuple)]
    lists = [node for node in named if isinstance(node, ast.List) and node in _listed(editor, dependency)]
    found: Sequence[Entry] = [node for node in on_line if node in named] or lists or on_line[:1] * (len(on_line) == 1)
    return next(iter(found), None)


def _listed(editor: Editor, dependency: Dependency) -> list[ast.expr]:
    return written_items(editor, "builddependencies" if dependency.build_only else "dependencies")


def _literal_behind(editor: Editor, node: ast.expr) -> ast.Constant | None:
    """The value of a variable such as `local_pyver`, unless the package's own version is made from it."""
    own = {getattr(name, "id", "") for each in editor.assignments("version") for name in ast.walk(each)}
    nodes = editor.assignments(node.id) if isinstance(node, ast.Name) and node.id not in own else []
    return nodes[0].value if len(nodes) == 1 and isinstance(nodes[0].value, ast.Constant) else None


def _variables(editor: Editor, recipe: Recipe, wanted: list[Dependency]) -> dict[ast.expr, str]:
    """The literals behind the variables that give a dependency's version, with their new values."""
    values: dict[ast.expr, str] = {}
    for old, new in zip(recipe.dependencies, wanted, strict=True):
        if (entry := _entry_of(editor, old)) and (literal := _literal_behind(editor, entry.elts[1])):
            values.setdefault(literal, new.version)
    return values


def _set_own_suffix(editor: Editor, recipe: Recipe, wanted: list[Dependency]) -> None:
    """As in `-CUDA-12.1.1`, where it is written out."""
    for node in (node for each in editor.assignments("versionsuffix") for node in ast.walk(each)):
        if isinstance(node, ast.Constant) and isinstance(suffix := node.value, str):
            for old, new in zip(recipe.dependencies, wanted, strict=True):
                named = rf"(?i)(-{re.escape(old.name)}-?){re.escape(old.version)}(?![\w.])"
                suffix = re.sub(named, r"\g<1>" + new.version.replace("\\", r"\\"), suffix)
            if suffix != node.value:
                editor.replace(node, _quoted(editor, node, suffix))


def _set_entry(editor: Editor, node: Entry, old: Dependency, new: Dependency, with_suffix: bool) -> None:
    for item, before, after in zip(node.elts, (old.name, old.version), (new.name, new.version), strict=False):
        if before != after:
            editor.replace(item, _quoted(editor, node.elts[0], after))
    if with_suffix and (old.versionsuffix, old.toolchain) != (new.versionsuffix, new.toolchain):
        written = [editor.text[editor.start(item) : editor.end(item)] for item in node.elts]
        keeps_suffix = old.versionsuffix == new.versionsuffix and len(written) > 2
        suffix = written[2] if keeps_suffix else _quoted(editor, node.elts[0], new.versionsuffix)
        editor.replace_span(editor.end(node.elts[1]), editor.end(node.elts[-1]), _ending(new, suffix))


def _ending(dependency: Dependency, suffix: str) -> str:
    if (toolchain := dependency.toolchain) is None:
        return f", {suffix}" if dependency.versionsuffix else ""
    return f", {suffix}, {'SYSTEM' if toolchain.is_system else (toolchain.name, toolchain.version)}"


def _with_whole_lists(text: str, recipe: Recipe, wanted: list[Dependency]) -> str:
    """For lists that are computed."""
    editor, present = Editor(text, recipe.path), with_text(recipe, text).dependencies
    for parameter, build_only in (("builddependencies", True), ("dependencies", False)):
        listed, old = ([each for each in side if each.build_only == build_only] for side in (wanted, present))
        if listed and _plain(listed) != _plain(old):
            editor.assign(parameter, "[\n" + "".join(f"    {dependency_text(each)},\n" for each in listed) + "]")
    if _plain(with_text(recipe, text := editor.result()).dependencies) != _plain(wanted):
        hint = "write them as plain lists, or port this recipe by hand"
        raise InputError("cannot write the new dependencies in", file=recipe.path, hint=hint)
    return text


def dependency_text(dependency: Dependency) -> str:
    if dependency.external_module:
        return f"({dependency.external_module!r}, EXTERNAL_MODULE)"
    return f"({dependency.name!r}, {dependency.version!r}{_ending(dependency, repr(dependency.versionsuffix))})"
