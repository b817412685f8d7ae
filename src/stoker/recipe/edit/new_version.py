"""Give a recipe's text another version, and take out the checksums that no longer apply."""

from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Part, Recipe
from stoker.recipe.reading.reader import parse_recipe


def with_version(text: str, recipe: Recipe, version: str) -> str:
    """An extension or a component that is the package itself gets the version too, however it was written."""
    editor = Editor(text, recipe.path)
    editor.assign("version", repr(version))
    if version == recipe.version:
        return editor.result()
    if recipe.package.parameters.get("checksums"):
        editor.assign("checksums", "[]")
    new = parse_recipe(editor.result(), recipe.path)
    lists = (("exts_list", recipe.extensions, new.extensions), ("components", recipe.components, new.components))
    for parameter, before, after in lists:
        known = set(map(_identity, before))
        entries = {}
        for position, part in enumerate(after):
            is_itself = (part.name.lower(), part.version) == (recipe.name.lower(), recipe.version)
            if is_itself or (_identity(part) not in known and part.parameters.get("checksums")):
                entry = new.package.parameters[parameter][position]
                options = entry[2] if len(entry) > 2 else {}
                entries[position] = (part.name, version if is_itself else part.version, {**options, "checksums": []})
        if entries:
            lines = (f"\n{parameter}[{position}] = {entry!r}" for position, entry in entries.items())
            editor.append(f"{parameter} = list({parameter})" + "".join(lines))
    return editor.result()


def _identity(part: Part) -> tuple[str, ...]:
    files = (name for source in part.sources for name in (source.filename, *source.download_urls()))
    return (part.name, part.version, *files)
