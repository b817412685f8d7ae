"""Show what recipes mean, with templates and dependencies resolved.

examples:
  stoker show zlib-1.3.1-GCCcore-13.3.0.eb
  stoker show zlib/1.3.1-GCCcore-13.3.0 --parameters
  stoker show --all --json > recipes.jsonl
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stoker.api.showing import describe, load_recipe
from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.bulk import map_on_all_cores
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.templates import plain_text
from stoker.report.console import complain, json_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="RECIPE", help="a path, a file name or a module")
    parser.add_argument("--all", action="store_true", help="every recipe of the collection")
    parser.add_argument("--parameters", action="store_true", help="also every parameter that the recipe sets")
    parser.add_argument("--json", action="store_true", help="print one JSON object per recipe and line")
    add_settings(parser, "recipes")


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.names) == arguments.all:
        raise InputError("name some recipes, or give --all", hint="`stoker search WORD` finds recipes")
    settings = read_settings(arguments)
    index = RecipeIndex(settings.recipes, settings.index_dir)
    resolver = Resolver(index)

    def render(item: str | Path) -> tuple[bool, str]:
        try:
            facts = describe(load_recipe(item, index), resolver, arguments.parameters)
            return True, json_text(facts) if arguments.json else "\n".join(as_text(facts))
        except InputError as error:
            return False, str(error)

    items = index.paths() if arguments.all else arguments.names
    if not items:
        raise InputError(f"there is no recipe in {', '.join(map(str, settings.recipes))}", hint="see --recipes")
    if arguments.all:
        index.names()  # reads what the index lacks once, rather than in every worker
        index.save()
    status, gap = 0, ""
    for is_read, text in map_on_all_cores(render, items):
        if is_read:
            print(gap + text)
            gap = "" if arguments.json else "\n"
        else:
            complain(text)
            status = InputError.exit_status
    index.save()
    return status


def as_text(facts: dict[str, Any]) -> Iterator[str]:
    from textwrap import wrap

    toolchain = facts["toolchain"]
    rows = {
        "description": wrap(facts["description"], 80),
        "homepage": [facts["homepage"]] if isinstance(facts["homepage"], str) else facts["homepage"] or [],
        "file": [facts["path"]],
        "toolchain": ["system" if toolchain["name"] == "system" else "{name}/{version}".format(**toolchain)],
        "easyblock": [facts["easyblock"]],
        "dependencies": facts["dependencies"],
        "only to build": facts["builddependencies"],
        "sources": facts["sources"],
        "patches": facts["patches"],
        "components": [" ".join(filter(None, part)) for part in facts["components"]],
        "extensions": [" ".join(filter(None, part)) for part in facts["extensions"]],
        "warnings": facts["warnings"],
        "parameters": [f"{name} = {value!r}" for name, value in facts.get("parameters", {}).items()],
    }
    yield facts["module"]
    for title, lines in rows.items():
        for at, line in enumerate(lines):
            yield plain_text(f"  {'' if at else title:14} {line}")
