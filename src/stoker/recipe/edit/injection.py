"""Write checksums into a recipe's text. The result is read back, and must differ in its checksums alone."""

import ast
from collections.abc import Mapping

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Checksum, Part, Recipe, Source
from stoker.recipe.reading.checksums import BY_LENGTH
from stoker.recipe.reading.reader import with_text

_FILE_LISTS = ("sources", "data_sources", "patches", "postinstallpatches")

Entry = tuple[str, object]  # a file's name, and its checksum as a recipe writes it


def files_of(recipe: Recipe, part: Part) -> list[Source]:
    """In the order of the part's checksums."""
    patches = (*part.patches, *recipe.patches_after(part))
    return [*part.sources, *part.crates, *(patch.file for patch in patches)]


def with_checksums(text: str, recipe: Recipe, checksums: Mapping[Source, Checksum]) -> str:
    editor = Editor(text, recipe.path)

    def entries(part: Part) -> list[Entry]:
        return [(source.filename, _written(checksums[source])) for source in files_of(recipe, part)]

    if own := entries(recipe.package):
        _set_at_top(editor, own)
    for name, parts in (("exts_list", recipe.extensions), ("components", recipe.components)):
        if any(map(entries, parts)):
            for node, part in zip(_written_entries(editor, name, recipe, len(parts)), parts, strict=True):
                if entries(part):
                    _set_in_entry(editor, node, entries(part), recipe.path)
    _verify(recipe, result := editor.result(), checksums)
    return result


def _list(entries: list[Entry], indent: str) -> str:
    """The name of a single file goes without saying."""
    if len(entries) == 1:
        return f"[{entries[0][1]!r}]"
    return "[\n" + "".join(f"{indent}    {dict([entry])!r},\n" for entry in entries) + f"{indent}]"


def _renewed(editor: Editor, node: ast.expr, entries: list[Entry]) -> bool:
    """Item by item, which keeps the author's comments and form. False if there is not one item for each file."""
    if not isinstance(node, ast.List) or len(node.elts) != len(entries):
        return False
    for item, (name, value) in zip(node.elts, entries, strict=True):
        if isinstance(item, ast.Dict) and len(item.keys) == 1 and (key := item.keys[0]):
            editor.replace_value(key, name)
            editor.replace_value(item.values[0], value)
        else:
            editor.replace_value(item, value)
    return True


def _written(checksum: Checksum) -> object:
    value = int(checksum.value) if checksum.algorithm == "size" else checksum.value
    return value if checksum.algorithm in BY_LENGTH.values() else (checksum.algorithm, value)


def _set_at_top(editor: Editor, entries: list[Entry]) -> None:
    value, written = _list(entries, ""), editor.assignments("checksums")
    if len(written) == 1 and _renewed(editor, written[0].value, entries):
        return
    anchors = [node for name in _FILE_LISTS for node in editor.assignments(name)]
    if written or not anchors:
        editor.assign("checksums", value)
    else:
        editor.insert(max(map(editor.line_end, anchors)), f"\nchecksums = {value}")


def _written_entries(editor: Editor, name: str, recipe: Recipe, count: int) -> list[ast.expr]:
    lists = [node.value for node in editor.assignments(name)]
    nodes = [entry for value in lists if isinstance(value, ast.List | ast.Tuple) for entry in value.elts]
    if len(nodes) != count:
        raise _beyond_reach(f"{name} is computed", recipe.path, recipe.lines.get(name))
    return nodes


def _set_in_entry(editor: Editor, node: ast.expr, entries: list[Entry], path: str) -> None:
    if not isinstance(node, ast.Tuple | ast.List) or not all(isinstance(each, ast.Dict) for each in node.elts[2:]):
        raise _beyond_reach("the options of this entry are not written out", path, node.lineno)
    indent = editor.indent(node)
    value = _list(entries, f"{indent}    ")
    line = f"\n{indent}    'checksums': {value},"
    options = node.elts[-1]
    if not isinstance(options, ast.Dict):
        editor.insert(editor.end(options), f", {{{line}\n{indent}}}")
        return
    written = zip(options.keys, options.values, strict=True)
    if old := [item for key, item in written if isinstance(key, ast.Constant) and key.value == "checksums"]:
        if not _renewed(editor, old[-1], entries):
            editor.replace(old[-1], value)
    elif not options.values:
        editor.insert(editor.start(options) + 1, f"{line}\n{indent}")
    elif options.end_lineno == options.values[-1].end_lineno:
        editor.insert(editor.start(options) + 1, f"'checksums': {value}, ")
    elif editor.text[editor.end(options.values[-1]) :].lstrip(") \t").startswith(","):
        editor.insert(editor.line_end(options.values[-1]), line)
    else:
        editor.insert(editor.start(options) + 1, line)


def _verify(recipe: Recipe, text: str, checksums: Mapping[Source, Checksum]) -> None:
    try:
        new = with_text(recipe, text)
    except InputError:
        new = None
    wanted = [((checksums[source],),) for part in recipe.parts for source in files_of(recipe, part)]
    found = new and [source.checksums for part in new.parts for source in files_of(new, part)]
    if new is None or found != wanted or _meaning(new) != _meaning(recipe):
        raise _beyond_reach("the recipe would not mean the same with them", recipe.path, None)


def _meaning(recipe: Recipe) -> object:
    """All but checksums and line numbers."""
    return [
        (
            part.name,
            part.version,
            {name: value for name, value in part.parameters.items() if name not in ("checksums", *lists)},
            [replace(source, checksums=()) for source in files_of(recipe, part)],
        )
        for part in recipe.parts
        for lists in [("exts_list", "components") if part is recipe.package else ()]
    ]


def _beyond_reach(why: str, path: str, line: int | None) -> InputError:
    hint = "nothing was changed; write the checksums above in by hand, or into checksums.json beside the recipe"
    return InputError(f"cannot write the checksums in: {why}", file=path, line=line, hint=hint)
