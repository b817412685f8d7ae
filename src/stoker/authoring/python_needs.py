"""Give a recipe what its Python packages require: from the generation where it has them, or else as extensions."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Protocol

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from stoker.authoring.port.generation import Generation, variant_of
from stoker.authoring.port.rewriting import dependency_text, rewritten
from stoker.authoring.pydeps.listing import ExtensionEntry, Listing, entry_text
from stoker.authoring.pydeps.target import promised_by
from stoker.errors import InputError
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.lists import add_items, set_parameter, written_items
from stoker.recipe.model import Dependency, Recipe
from stoker.recipe.reading.reader import with_text

WIDELY_USED = 5  # packages; then a recipe's extensions are there for all, as those of SciPy-bundle are


class Lister(Protocol):
    def __call__(self, recipe: Recipe, wanted: Sequence[Requirement], *, for_building: bool = False) -> Listing:
        """Raises InputError if the recipe's dependencies clash. `for_building`: its build dependencies count too."""


def with_python_needs(
    text: str,
    recipe: Recipe,
    wanted: Sequence[Requirement],
    lister: Lister,
    generation: Generation | None,
    needer: str | None = None,
) -> tuple[str, list[str]]:
    """The new text, and what was done. `recipe` is what `text` means; new extensions go ahead of `needer`."""
    notes: list[str] = []
    listing, tried = lister(recipe, wanted), set[str]()
    while generation and (
        entry := next((each for each in reversed(_missing(listing, recipe)) if each.name not in tried), None)
    ):
        tried.add(entry.name)
        if entry.name in {part.name for part in recipe.extensions} or not (
            provider := provider_of(entry.name, recipe, generation)
        ):
            continue
        new_text = with_dependency(text, recipe, provider, generation)
        try:
            new_listing = lister(new := with_text(recipe, new_text), wanted)
        except InputError:
            continue
        if entry.name not in {each.name for each in new_listing.extensions}:
            text, recipe, listing = new_text, new, new_listing
            notes.append(f"it now depends on {provider.module}, for {entry.name}")
    missing = _missing(listing, recipe)
    notes += [f"it now has the extension {entry.name} {entry.version}" for entry in missing]
    return _with_extensions(text, recipe, missing, needer or recipe.name) if missing else text, [
        *notes,
        *listing.warnings,
    ]


def with_build_tools(
    text: str, recipe: Recipe, tools: Sequence[Requirement], lister: Lister, generation: Generation | None
) -> tuple[str, list[Requirement]]:
    """The new text, with build dependencies for the tools that the generation has, and those that are still lacking."""

    def lacking(recipe: Recipe) -> list[Requirement]:
        absent = _missing(lister(recipe, tools, for_building=True), recipe) if tools else ()
        names = {canonicalize_name(entry.name) for entry in absent}
        return [tool for tool in tools if canonicalize_name(tool.name) in names]

    left = lacking(recipe)
    for tool in list(left):
        if generation and tool in left and (provider := provider_of(tool.name, recipe, generation)):
            new_text = with_dependency(text, recipe, provider, generation, build_only=True)
            with suppress(InputError):
                if tool not in (fewer := lacking(new := with_text(recipe, new_text))):
                    text, recipe, left = new_text, new, fewer
    return text, left


def parsed(texts: Iterable[str]) -> list[Requirement]:
    """Less those that are no requirements."""
    found = []
    for text in texts:
        with suppress(InvalidRequirement):
            found.append(Requirement(text))
    return found


def with_dependency(
    text: str, recipe: Recipe, provider: Recipe, generation: Generation, build_only: bool = False
) -> str:
    """The recipe's toolchain rises if the provider's is higher."""
    toolchain = provider.toolchain
    if not toolchain.is_system and (top := generation.lowest_above({recipe.toolchain, toolchain})):
        text = rewritten(text, recipe, top, {}) if top != recipe.toolchain else text
    named = toolchain if toolchain.is_system and not recipe.toolchain.is_system else None
    editor = Editor(text, recipe.path)
    entry = dependency_text(Dependency(provider.name, provider.version, provider.versionsuffix, named))
    add_items(editor, "builddependencies" if build_only else "dependencies", [entry])
    return editor.result()


def _missing(listing: Listing, recipe: Recipe) -> list[ExtensionEntry]:
    present = {(canonicalize_name(part.name), part.version) for part in recipe.parts}
    return [entry for entry in listing.extensions if (canonicalize_name(entry.name), entry.version) not in present]


def provider_of(name: str, recipe: Recipe, generation: Generation) -> Recipe | None:
    project = canonicalize_name(name)

    def serves(other: Recipe) -> bool:
        is_its_own = canonicalize_name(other.name).removesuffix("-python") in (project, f"py{project}")
        return (
            (is_its_own or generation.users[variant_of(other)] >= WIDELY_USED)
            and other.name not in {recipe.name, *(dependency.name for dependency in recipe.dependencies)}
            and not other.versionsuffix
            and any(each == project for each, _ in promised_by(other))
            and generation.lowest_above({recipe.toolchain, other.toolchain}) is not None
        )

    return max(filter(serves, generation.recipes), key=lambda other: generation.users[variant_of(other)], default=None)


def _with_extensions(text: str, recipe: Recipe, entries: list[ExtensionEntry], needer: str) -> str:
    """New ones go ahead of those that may need them."""
    editor = Editor(text, recipe.path)
    nodes = written_items(editor, "exts_list")
    if len(nodes) != len(recipe.extensions):
        lacking = ", ".join(f"{entry.name} {entry.version}" for entry in entries)
        raise InputError(
            f"cannot add {lacking}: exts_list is computed", file=recipe.path, line=recipe.lines["exts_list"]
        )
    written = {canonicalize_name(part.name): (part, node) for part, node in zip(recipe.extensions, nodes, strict=True)}
    waiting: list[str] = []
    for entry in entries:
        if (name := canonicalize_name(entry.name)) in written:
            part, node = written[name]
            add_items(editor, "exts_list", waiting, node)
            _renew(editor, node, entry, is_patched=bool(part.patches))
            waiting = []
        else:
            waiting.append(entry_text(entry))
    if waiting:
        own = written.get(canonicalize_name(needer))
        add_items(editor, "exts_list", waiting, own[1] if own else next(iter(nodes[-1:]), None))
    if nodes or "PythonBundle" in recipe.package.easyblock:
        return editor.result()
    for parameter, value in (
        ("exts_defaultclass", "'PythonPackage'"),
        ("exts_default_options", "{'source_urls': [PYPI_SOURCE]}"),
    ):
        editor = Editor(editor.result(), recipe.path)
        set_parameter(editor, parameter, value)
    return editor.result()


def _renew(editor: Editor, node: ast.expr, entry: ExtensionEntry, *, is_patched: bool) -> None:
    """The author's options stay, except those that describe the old file."""
    options = node.elts[2] if isinstance(node, ast.Tuple) and len(node.elts) > 2 else None
    if is_patched:
        hint = "move that extension and its patches first"
        raise InputError(f"the patched extension {entry.name} would have to move to {entry.version}", hint=hint)
    pairs = zip(options.keys, options.values, strict=True) if isinstance(options, ast.Dict) else ()
    kept = {
        str(key.value): editor.text[editor.start(value) : editor.end(value)]
        for key, value in pairs
        if isinstance(key, ast.Constant) and key.value not in ("checksums", "source_tmpl", "sources", "source_urls")
    }
    editor.replace(node, entry_text(entry, kept).replace("\n", "\n" + editor.indent(node)))
