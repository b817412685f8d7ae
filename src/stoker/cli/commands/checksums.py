"""Fetch the sources and patches of recipes, and write their checksums into the recipes.

Only the checksums change, and the earlier file is kept beside the new one.

examples:
  stoker checksums ./my-1.0.eb
  stoker checksums ./my-1.1.eb --force      after a change of version
"""

import argparse

from stoker.api.injecting import inject_checksums
from stoker.cli.options import add_settings, read_settings
from stoker.lifecycle.dialect import dialect_of
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import ALGORITHMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("--type", choices=ALGORITHMS, default="sha256", help="the kind of checksum (default: sha256)")
    parser.add_argument("-f", "--force", action="store_true", help="replace the checksums that are there")
    add_settings(parser, "recipes", "prefix", "sources")


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    index = RecipeIndex(settings.recipes, None, dialect_of(settings))
    for recipe in [index.load(name) for name in arguments.names]:
        inject_checksums(recipe.path, arguments.type, settings, overwrite=arguments.force)
    return 0
