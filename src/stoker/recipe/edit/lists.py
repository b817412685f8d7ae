"""Add to a recipe's lists and take from them, as its author would have."""

import ast
import re

from stoker.recipe.edit.editing import Editor

# Recipes set their parameters in this order. A new one goes after the nearest that comes before it.
_ORDER = [
    "toolchain",
    "toolchainopts",
    "source_urls",
    "sources",
    "patches",
    "checksums",
    "builddependencies",
    "dependencies",
    "start_dir",
    "srcdir",
    "preconfigopts",
    "configopts",
    "prebuildopts",
    "buildopts",
    "preinstallopts",
    "installopts",
    "exts_defaultclass",
    "exts_default_options",
    "exts_list",
    "sanity_check_paths",
    "sanity_check_commands",
]


def set_parameter(editor: Editor, name: str, value: str) -> None:
    earlier = _ORDER[: _ORDER.index(name)] if name in _ORDER else _ORDER[: _ORDER.index("sanity_check_paths")]
    anchors = [node for each in earlier for node in editor.assignments(each)]
    if editor.assignments(name) or not anchors:
        editor.assign(name, value)
    else:
        editor.insert(max(map(editor.line_end, anchors)), f"\n\n{name} = {value}")


def written_items(editor: Editor, name: str) -> list[ast.expr]:
    lists = [node.value for node in editor.assignments(name)]
    return [item for value in lists if isinstance(value, ast.List | ast.Tuple) for item in value.elts]


def add_items(editor: Editor, name: str, items: list[str], before: ast.expr | None = None) -> None:
    """At the end of the list, or ahead of one of its `written_items`. An item may have several lines."""
    nodes = editor.assignments(name)
    last = nodes[-1].value if nodes else None
    block = "".join("    " + item.replace("\n", "\n    ") + ",\n" for item in items)
    if before is not None:
        _add_before(editor, before, items)
    elif not nodes:
        set_parameter(editor, name, f"[\n{block}]")
    elif not isinstance(last, ast.List):
        editor.insert(editor.line_end(nodes[-1]), f"\n{name} = list({name}) + [\n{block}]")
    elif last.elts and last.end_lineno != last.elts[-1].end_lineno:
        if not editor.text[editor.end(last.elts[-1]) :].lstrip(" \t").startswith(","):
            editor.insert(editor.end(last.elts[-1]), ",")
        indent = editor.indent(last.elts[-1]) or "    "
        lines = "".join(f"\n{indent}" + item.replace("\n", f"\n{indent}") + "," for item in items)
        editor.insert(editor.line_end(last.elts[-1]), lines)
    elif last.lineno == last.end_lineno:
        old = "".join(f"    {editor.text[editor.start(item) : editor.end(item)]},\n" for item in last.elts)
        editor.replace(last, f"[\n{old}{block}]")
    elif last.elts:
        editor.insert(editor.end(last.elts[-1]), "".join(f", {item}" for item in items))
    else:
        editor.insert(editor.end(last) - 1, block)


def _add_before(editor: Editor, node: ast.expr, items: list[str]) -> None:
    """A comment above an item stays with it."""
    ahead, indent = editor.text[: editor.start(node)], editor.indent(node)
    if own_lines := re.search(r"(?<=[\r\n])([ \t]*#[^\r\n]*(\r\n?|\n))*[ \t]*\Z", ahead[-4000:]):
        lines = "".join(indent + item.replace("\n", f"\n{indent}") + ",\n" for item in items)
        editor.insert(len(ahead) - len(own_lines[0]), lines)
    else:
        editor.insert(len(ahead), "".join(f"{item}, " for item in items))


def remove_item(editor: Editor, node: ast.expr) -> None:
    """With its comma, and with its line if it has one to itself."""
    start, end = editor.start(node), editor.end(node)
    ahead = re.search(r"(?<=[\r\n])[ \t]*\Z", editor.text[max(0, start - 200) : start])
    line_end = re.compile(r"[ \t]*,?[ \t]*(#[^\r\n]*)?(\r\n?|\n)").match(editor.text, end)
    comma = re.compile(r"\s*,[ \t]*").match(editor.text, end)
    if ahead and line_end:
        editor.replace_span(start - len(ahead[0]), line_end.end(), "")
    else:
        editor.replace_span(start, comma.end() if comma else end, "")
