"""Print the exts_list that Python packages need in a recipe, in order and with checksums.

What the recipe's dependencies provide is left out, and a version that its exts_list already has is kept where it fits.
Packages are looked up where pip is configured to look. None of their code is run.

examples:
  stoker pydeps Mako-1.2.4-GCCcore-12.3.0.eb alembic
  stoker pydeps TensorFlow-2.18.1-foss-2024a.eb keras==3.9.2 astunparse --json
"""

import argparse
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("packages", nargs="+", metavar="PACKAGE", help="as pip takes it: name, name==1.2, name[extra]")
    parser.add_argument("--json", action="store_true", help="print the list as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.planning import plan_for
    from stoker.authoring.pydeps.index import PackageIndex
    from stoker.authoring.pydeps.listing import as_recipe_text, make_listing
    from stoker.authoring.pydeps.resolve import Chooser
    from stoker.authoring.pydeps.target import Target
    from stoker.sources.pip_config import read_pip_config
    from stoker.store.prefix import Store

    wanted = list(map(_requirement, arguments.packages))
    settings = read_settings(arguments)
    target = Target(plan_for([arguments.name], settings).steps, Store(settings).install_dir)
    with tempfile.TemporaryDirectory(prefix="stoker-pydeps-") as downloads:
        index = PackageIndex(read_pip_config(os.environ), Path(downloads), offline=settings.offline)
        with closing(index):
            listing = make_listing(Chooser(index, target), list(filter(target.needs, wanted)))
    for warning in listing.warnings:
        print(f"stoker: warning: {warning}", file=sys.stderr)
    print(msgspec.json.encode(listing).decode() if arguments.json else as_recipe_text(listing))
    return 0


def _requirement(text: str) -> Requirement:
    hint = "write it as in keras, keras==3.9.2 or 'dask[array]>=2024'"
    try:
        requirement = Requirement(text)
        if requirement.marker:
            requirement.marker.evaluate()
    except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
        raise InputError(f"{text!r:.100} does not name a Python package", hint=hint) from None
    if requirement.url:
        raise InputError(f"{requirement.name} must come from an index, not from a URL", hint=hint)
    return requirement
