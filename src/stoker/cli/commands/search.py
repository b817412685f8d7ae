"""Find recipes by name, extension or description.

Every word must occur, in any letter case. A misspelt name is corrected. The newest recipes come first.

examples:
  stoker search tensorflow
  stoker search numpy 2024a
  stoker search "sparse solver" --all
  stoker search --provides header zlib.h
"""

import argparse
import sys
from collections.abc import Iterator

from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
from stoker.lifecycle.dialect import index_for
from stoker.recipe.collection.catalog import Catalog
from stoker.recipe.collection.search import SAME_NAME, Found, Match, search
from stoker.recipe.templates import plain_text
from stoker.report.console import print_json

PACKAGES_SHOWN = 12
RECIPES_SHOWN = 3  # of a package other than the one named
WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument("--all", action="store_true", help="list every match, not only the best")
    parser.add_argument(
        "--provides",
        choices=("header", "library", "program", "python"),
        help="find the packages that install the header, library, program or Python module WORD",
    )
    parser.add_argument("--json", action="store_true", help="print every match as JSON")
    add_settings(parser, "recipes")


def run(arguments: argparse.Namespace) -> int:
    asked = " ".join(arguments.words).split()
    if not asked or (arguments.provides and len(asked) > 1):
        raise InputError("give one name to look for" if asked else "give a word to look for")
    settings = read_settings(arguments)
    catalog = Catalog(
        index_for(settings),
        on_long_wait=lambda: print("Indexing the recipes; later searches are quick.", file=sys.stderr),
    )
    if arguments.provides:
        return _list_providers(catalog, asked[0], arguments)
    found = search(catalog, asked)
    if arguments.json:
        matches = [_facts(match) for package in found.packages for match in package]
        print_json({"searched": [plain_text(word) for word in found.words], "matches": matches})
    elif not found.packages:
        print(f"No recipe matches {' '.join(asked)!r}.", file=sys.stderr)
    else:
        if found.is_corrected:
            print(f"No recipe matches {' '.join(asked)!r}; these match {' '.join(found.words)!r}.", file=sys.stderr)
        print("\n".join(map(plain_text, _listing(found, arguments.all))))
    return 0


def _list_providers(catalog: Catalog, wanted: str, arguments: argparse.Namespace) -> int:
    from stoker.recipe.collection.providers import providers

    found = providers(catalog, arguments.provides, wanted)
    if arguments.json:
        print_json({"providers": found})
        return 0
    if not found:
        print(f"No recipe is known to provide {wanted!r}.", file=sys.stderr)
    for provider in found if arguments.all else found[:PACKAGES_SHOWN]:
        print(plain_text(f"{provider.name} {provider.evidence} (newest: {provider.modules[0]})"))
    return 0


def _facts(match: Match) -> dict[str, str | None]:
    entry = match.entry
    return {
        "file": entry.file,
        "name": entry.name,
        "version": entry.version,
        "module": entry.module or None,
        "description": entry.description,
        "path": entry.location.decode(errors="replace"),
        "matched": match.where,
        "extension": match.extension,
    }


def _listing(found: Found, everything: bool) -> Iterator[str]:
    shown = found.packages if everything else found.packages[:PACKAGES_SHOWN]
    for package in shown:
        newest = package[0].entry
        title = f"{newest.name}: {newest.description}" if newest.description else newest.name
        yield title if len(title) <= WIDTH else title[: WIDTH - 3] + "..."
        recipes = package if everything or package[0].rank == SAME_NAME else package[:RECIPES_SHOWN]
        for match in recipes:
            note = f"  (has {match.extension})" if match.extension else ""
            yield f"  {match.entry.file}{note if match.entry.module else '  (broken: see `stoker show`)'}"
        if len(package) > len(recipes):
            yield f"  and {len(package) - len(recipes)} older"
    if len(found.packages) > len(shown):
        yield f"and {len(found.packages) - len(shown)} more packages; --all lists everything"
