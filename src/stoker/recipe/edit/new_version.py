"""Give a recipe's text another version, and take out the checksums that no longer apply."""

import re
from collections.abc import Callable
from pathlib import Path

from stoker.errors import InputError
from stoker.recipe.edit.editing import Editor
from stoker.recipe.model import Part, Recipe, Source
from stoker.recipe.reading.reader import with_text


def with_version(text: str, recipe: Recipe, version: str) -> str:
    """An extension or a component that is the package itself gets the version too, however it was written."""
    editor = Editor(text, recipe.path)
    editor.assign("version", repr(version))
    if version == recipe.version:
        return editor.result()
    if recipe.package.parameters.get("checksums"):
        editor.assign("checksums", "[]")
    new = with_text(recipe, editor.result())
    lists = (("exts_list", recipe.extensions, new.extensions), ("components", recipe.components, new.components))
    for parameter, before, after in lists:
        known = set(map(_identity, before))
        entries = {}
        for position, part in enumerate(after):
            is_own = is_itself(part, recipe)
            if is_own or (_identity(part) not in known and part.parameters.get("checksums")):
                entry = new.package.parameters[parameter][position]
                options = entry[2] if len(entry) > 2 else {}
                entries[position] = (part.name, version if is_own else part.version, {**options, "checksums": []})
        if entries:
            lines = (f"\n{parameter}[{position}] = {entry!r}" for position, entry in entries.items())
            editor.append(f"{parameter} = list({parameter})" + "".join(lines))
    return editor.result()


def refuse_old_source(old: Recipe, new: Recipe, locate: Callable[[Source], Path | None]) -> None:
    """The new version must not be built from what the old one was. `locate` finds the copy that a build would use."""
    if new.version == old.version:
        return
    by_name = {source.filename: source for part in old.parts for source in part.sources}
    origins = {_origin(source) for part in old.parts for source in part.sources}

    def only_seems_new(source: Source) -> bool:
        if (namesake := by_name.get(source.filename)) is None:
            return _origin(source) in origins
        copy = None if _origin(source) in origins else locate(source)
        return old.version in source.filename or (copy is not None and copy == locate(namesake))

    firsts = [source for part in new.parts if is_itself(part, new) for source in part.sources[:1]]
    stale = list(filter(only_seems_new, firsts))
    if all(_origin(source) in origins for part in new.parts for source in part.sources):
        stale += [source for part in new.parts if part.version in (old.version, new.version) for source in part.sources]
    if stale:
        raise InputError(
            f"{new.name} {new.version} would be built from the source of {old.version}, {_described(stale[0])}",
            file=old.path,
            line=old.lines.get("sources"),
            hint="it does not follow the version: write it with %(version)s, or copy the recipe and name the new one",
        )


def is_itself(part: Part, recipe: Recipe) -> bool:
    own, whole = (re.sub("[-_.]", "", name.lower()) for name in (part.name, recipe.name))
    return (own, part.version) == (whole, recipe.version)


def _origin(source: Source) -> object:
    """What decides its contents. The name that a download or a clone is saved under does not."""
    if git := source.git:
        return (git.url, git.repo_name, git.tag, git.commit)
    return tuple(source.download_urls()) or source.filename


def _described(source: Source) -> str:
    if git := source.git:
        return f"the commit {git.commit}" if git.commit else f"the tag {git.tag}"
    return source.download_filename or source.filename


def _identity(part: Part) -> tuple[object, ...]:
    return (part.name, part.version, *map(_origin, part.sources))
