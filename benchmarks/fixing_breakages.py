"""Ways to break a working recipe, mostly by undoing one thing that its author did."""

import random
import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from stoker.authoring.fix.model import Change
from stoker.authoring.fix.writing import edited, in_turn, setting, with_easyblock, without
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.lists import add_items, remove_item, written_items
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand_text

UNDONE = ("start_dir", "skipsteps", "toolchainopts", "options", "sanity_check_paths", "maxparallel")
UNDONE += tuple(f"{pre}{step}opts" for step in ("config", "build", "install") for pre in ("pre", ""))


class Breakage(Struct, frozen=True):
    way: str
    subject: str
    change: Change
    parts: tuple["Breakage", ...] = ()


def breakages(recipe: Recipe, ignored: list[str], seed: int) -> list[Breakage]:
    """In a seeded order, in which no way comes again before the others had their turn. Some will do no harm."""
    chance = random.Random(f"{seed} {recipe.name}")
    ways: list[Callable[[Recipe], Iterator[Breakage]]] = [_parameters, _builder, _patches, _paths, _extensions]
    found = [*_dependencies(recipe, ignored), *(each for way in ways for each in way(recipe))]
    chance.shuffle(found)
    turns = [sum(earlier.way == each.way for earlier in found[:at]) for at, each in enumerate(found)]
    return [each for _, each in sorted(zip(turns, found, strict=True), key=lambda pair: pair[0])]


def together(first: Breakage, second: Breakage) -> Breakage:
    subject = f"{first.way} {first.subject} and {second.way} {second.subject}"
    return Breakage("two-at-once", subject, in_turn(first.change, second.change), (first, second))


def _dependencies(recipe: Recipe, ignored: list[str]) -> Iterator[Breakage]:
    def edit(editor: Editor, _: Recipe, name: str, version: str | None) -> None:
        for node in (*written_items(editor, "dependencies"), *written_items(editor, "builddependencies")):
            if node.elts[0].value == name:
                editor.replace(node.elts[1], repr(version)) if version else remove_item(editor, node)

    for each in recipe.dependencies:
        if each.name not in ignored:
            change = partial(edit, name=each.name)
            yield Breakage("no-dependency", each.name, edited(partial(change, version=None)))
            other = edited(partial(change, version=f"{each.version}.1"))
            yield Breakage("dependency-version", each.name, other)


def _parameters(recipe: Recipe) -> Iterator[Breakage]:
    for name in UNDONE:
        is_harmless = name == "sanity_check_paths" and recipe.package.easyblock.startswith(("Python", "Perl"))
        if recipe.package.parameters.get(name) and not is_harmless:
            yield Breakage(f"no-{name}", name, without(name))


def _builder(recipe: Recipe) -> Iterator[Breakage]:
    """ConfigureMake is what a newcomer tries first."""
    easyblock = recipe.package.easyblock
    if not (recipe.extensions or easyblock.startswith("EB_")):
        other = "CMakeMake" if easyblock == "ConfigureMake" else "ConfigureMake"
        yield Breakage("builder", easyblock, with_easyblock(other))
    if not recipe.extensions:
        yield Breakage("start-dir", "source", setting("start_dir", "source"))


def _patches(recipe: Recipe) -> Iterator[Breakage]:
    def edit(editor: Editor, _: Recipe, at: int, name: str) -> None:
        editor.replace(written_items(editor, "patches")[at], repr((name, 3)))

    for at, patch in enumerate(recipe.package.patches):
        name = patch.file.filename
        yield Breakage("patch-level", name, edited(partial(edit, at=at, name=name)))


def _paths(recipe: Recipe) -> Iterator[Breakage]:
    """As when a new release installs a file elsewhere."""
    paths = recipe.package.parameters.get("sanity_check_paths") or {}
    for at, entry in enumerate(paths.get("files", ())):
        folder, _, rest = expand_text(entry, recipe.package.templates).partition("/")
        if folder in ("bin", "lib", "lib64", "include"):
            wrong = f"sbin/{rest}" if folder == "bin" else f"{folder}/{recipe.name.lower()}/{rest}"
            files = [*paths["files"][:at], wrong, *paths["files"][at + 1 :]]
            yield Breakage("sanity-path", wrong, setting("sanity_check_paths", paths | {"files": files}))


def _extensions(recipe: Recipe) -> Iterator[Breakage]:
    def drop(editor: Editor, _: Recipe, at: int) -> None:
        remove_item(editor, written_items(editor, "exts_list")[at])

    def postpone(editor: Editor, _: Recipe, at: int) -> None:
        node = written_items(editor, "exts_list")[at]
        add_items(editor, "exts_list", [editor.text[editor.start(node) : editor.end(node)].replace("\n    ", "\n")])
        remove_item(editor, node)

    for at, part in enumerate(recipe.extensions[:-1]):
        yield Breakage("no-extension", part.name, edited(partial(drop, at=at)))
        yield Breakage("extension-order", part.name, edited(partial(postpone, at=at)))
    for part in recipe.extensions:
        if name := part.parameters.get("modulename"):
            change = partial(lambda text, _, name: re.sub(rf" *'modulename': '{name}',\n", "", text), name=name)
            yield Breakage("no-options", part.name, change)
