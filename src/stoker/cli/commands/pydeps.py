"""Print the exts_list that Python packages need in a recipe, in order and with checksums.

What the recipe's dependencies provide is left out, and a version that its exts_list already has is kept where it fits.
Packages are looked up where pip is configured to look. None of their code is run.

examples:
  stoker pydeps Mako-1.2.4-GCCcore-12.3.0.eb alembic
  stoker pydeps TensorFlow-2.18.1-foss-2024a.eb keras==3.9.2 astunparse --json
"""

import argparse

from stoker.cli.options import add_settings, read_settings
from stoker.report.console import print_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("packages", nargs="+", metavar="PACKAGE", help="as pip takes it: name, name==1.2, name[extra]")
    parser.add_argument("--json", action="store_true", help="print the list as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.pydeps import extensions_for
    from stoker.authoring.pydeps.listing import as_recipe_text

    listing = extensions_for(arguments.name, arguments.packages, read_settings(arguments))
    for warning in listing.warnings:
        warn(warning)
    if arguments.json:
        print_json(listing)
    else:
        print(as_recipe_text(listing))
    return 0
