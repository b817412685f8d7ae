"""The few ways in which a fix changes a recipe's text."""

import ast
import re
from collections.abc import Callable
from typing import Any

from stoker.authoring.fix.model import Change
from stoker.errors import InputError
from stoker.recipe.easyblocks import parameters_of
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.lists import add_items, remove_item, set_parameter, written_items
from stoker.recipe.model import Part, Recipe
from stoker.recipe.parameters import COMMON
from stoker.recipe.reading.reader import with_text

WIDEST_LINE = 120  # as EasyBuild's style check has it


def edited(edit: Callable[[Editor, Recipe], object]) -> Change:
    def change(text: str, recipe: Recipe) -> str:
        editor = Editor(text, recipe.path)
        edit(editor, recipe)
        return editor.result()

    return change


def in_turn(*changes: Change) -> Change:
    def change(text: str, recipe: Recipe) -> str:
        for each in changes:
            recipe = with_text(recipe, text := each(text, recipe))
        return text

    return change


def setting(name: str, value: Any, part: Part | None = None) -> Change:
    """`part` is an extension or a component whose own option it is."""

    def edit(editor: Editor, recipe: Recipe) -> None:
        if entry := entry_of(editor, recipe, part):
            _set_option(editor, entry, name, repr(value))
        else:
            set_parameter(editor, name, repr(value))

    return edited(edit)


def appending(name: str, words: str, part: Part | None = None) -> Change:
    """To `configopts` and its kin. A list of them stands for several builds, and each gets the words."""

    def joined(old: str) -> str:
        return f"{old.rstrip()} {words}".lstrip()

    def edit(editor: Editor, recipe: Recipe) -> None:
        old = now(recipe, part).parameters.get(name) or ""
        nodes = editor.assignments(name)
        if entry := entry_of(editor, recipe, part):
            _set_option(editor, entry, name, repr(joined(old)))
        elif not nodes:
            set_parameter(editor, name, repr(words))
        elif isinstance(last := nodes[-1].value, ast.Constant) and (rest := _less(words, last.value)) != last.value:
            editor.replace(last, repr(f"{rest.rstrip()}{' ' * bool(rest)}{words}"))
        elif isinstance(old, str):
            editor.insert(editor.line_end(nodes[-1]), f"\n{name} += {' ' * (old[-1:] not in ('', ' ')) + words!r}")
        else:
            editor.insert(editor.line_end(nodes[-1]), f"\n{name} = [x + {' ' + words!r} for x in {name}]")

    return edited(edit)


def _less(words: str, old: Any) -> Any:
    """Without the variables of make that the new words set again."""
    names = re.findall(r'(?:^| )(\w+)="', words) if isinstance(old, str) and "&&" not in words else ()
    return re.sub(rf'(?<!\S)({"|".join(names)})="[^"\\]*"(?!\S) ?', "", old) if names else old


def toolchain_options(update: Callable[[dict[str, Any]], dict[str, Any]]) -> Change:
    def edit(editor: Editor, recipe: Recipe) -> None:
        old = recipe.package.parameters.get("toolchainopts") or {}
        nodes = editor.assignments("toolchainopts")
        options = old | update(old)
        text = repr(options)
        if len(f"toolchainopts = {text}") > WIDEST_LINE:
            text = "{\n" + "".join(f"    {name!r}: {value!r},\n" for name, value in options.items()) + "}"
        written = nodes[0].value if len(nodes) == 1 else None
        if (
            isinstance(written, ast.Dict)
            and written.keys
            and (written.end_lineno != written.lineno or "\n" not in text)
        ):
            for name, value in update(old).items():
                _set_key(editor, written, name, repr(value))
        elif nodes:
            editor.assign("toolchainopts", text)
        else:
            editor.insert(editor.line_end(editor.assignments("toolchain")[-1]), f"\ntoolchainopts = {text}")

    return edited(edit)


def with_easyblock(easyblock: str) -> Change:
    """The parameters that only the old one has go with it."""

    def edit(editor: Editor, recipe: Recipe) -> None:
        for name in {*(parameters_of(recipe.package.easyblock) or ())} - {*(parameters_of(easyblock) or ()), *COMMON}:
            _remove(editor, name)
        if editor.assignments("easyblock"):
            editor.assign("easyblock", repr(easyblock))
        else:
            editor.insert(editor.start(editor.assignments("name")[0]), f"easyblock = {easyblock!r}\n\n")

    return edited(edit)


def without(name: str) -> Change:
    return edited(lambda editor, _: _remove(editor, name))


def _remove(editor: Editor, name: str) -> None:
    """A paragraph of its own goes with the empty line below it."""
    for node in editor.assignments(name):
        start = editor.start(node)
        is_first = editor.text[:start].endswith(("\n\n", "\n\r\n"))
        below = re.compile(r"(\r?\n){0,2}" if is_first else r"(\r?\n)?").match(editor.text, editor.line_end(node))
        editor.replace_span(start, below.end() if below else editor.line_end(node), "")


def move_item(editor: Editor, name: str, node: ast.expr, before: ast.expr) -> None:
    """The comments above it and beside it move with it."""
    own, other = _lines_of(editor, node), _lines_of(editor, before)
    if not (own and other):
        add_items(editor, name, [editor.text[editor.start(node) : editor.end(node)]], before)
        remove_item(editor, node)
        return
    head, tail = editor.text[own[0] : editor.end(node)], editor.text[editor.end(node) : own[1]]
    lines = head + "," * (not tail.lstrip().startswith(",")) + tail
    editor.insert(other[0], lines.replace("\r\n", "\n"))
    editor.replace_span(*own, "")


def _lines_of(editor: Editor, node: ast.expr) -> tuple[int, int] | None:
    """None if it shares a line with other code."""
    start = editor.start(node)
    above = re.search(r"(?<=\n)([ \t]*#.*\n)*[ \t]*\Z", editor.text[max(0, start - 4000) : start])
    beside = re.compile(r"[ \t]*,?[ \t]*(#.*)?\r?\n").match(editor.text, editor.end(node))
    return (start - len(above[0]), beside.end()) if above and beside else None


def now(recipe: Recipe, part: Part | None) -> Part:
    """The same part, in a recipe that was edited since."""
    own = (each for each in recipe.parts[1:] if part and part.line and each.name == part.name)
    return next(own, recipe.package)


def entry_of(editor: Editor, recipe: Recipe, part: Part | None) -> ast.Tuple | None:
    """None for the package itself."""
    if (own := now(recipe, part)) is recipe.package:
        return None
    for name, parts in (("exts_list", recipe.extensions), ("components", recipe.components)):
        nodes = written_items(editor, name)
        if own in parts and len(nodes) == len(parts) and isinstance(node := nodes[parts.index(own)], ast.Tuple):
            return node
    raise InputError(f"the entry of {own.name} is not written out", file=recipe.path, line=own.line)


def _set_option(editor: Editor, entry: ast.Tuple, name: str, value: str) -> None:
    if len(entry.elts) == 2:
        indent = editor.indent(entry)
        editor.insert(editor.end(entry.elts[1]), f", {{\n{indent}    {name!r}: {value},\n{indent}}}")
    elif isinstance(options := entry.elts[-1], ast.Dict):
        _set_key(editor, options, name, value)
    else:
        raise InputError("the options of this entry are not written out", line=entry.lineno)


def _set_key(editor: Editor, mapping: ast.Dict, name: str, value: str) -> None:
    pairs = zip(mapping.keys, mapping.values, strict=True)
    if old := [item for key, item in pairs if getattr(key, "value", None) == name]:
        editor.replace(old[-1], value)
    elif mapping.values and mapping.values[0].lineno > mapping.lineno:
        editor.insert(editor.start(mapping) + 1, f"\n{editor.indent(mapping.values[0])}{name!r}: {value},")
    elif mapping.values:
        editor.insert(editor.end(mapping.values[-1]), f", {name!r}: {value}")
    else:
        editor.insert(editor.start(mapping) + 1, f"{name!r}: {value}")
