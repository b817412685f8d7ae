"""Show what recipes mean, with templates and dependencies resolved.

examples:
  stoker show zlib-1.3.1-GCCcore-13.3.0.eb
  stoker show zlib/1.3.1-GCCcore-13.3.0 --parameters
  stoker show --all --json > recipes.jsonl
"""

import argparse
from collections.abc import Iterator
from typing import Any

from stoker.api.showing import show
from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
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

    def render(facts: dict[str, Any]) -> str:
        return json_text(facts) if arguments.json else "\n".join(as_text(facts))

    status, gap = 0, ""
    for is_read, text in show(arguments.names, read_settings(arguments), render, with_parameters=arguments.parameters):
        if is_read:
            print(gap + text)
            gap = "" if arguments.json else "\n"
        else:
            complain(text)
            status = InputError.exit_status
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
