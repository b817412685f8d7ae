"""List the builders (easyblocks), or show one builder's parameters.

examples:
  stoker builders
  stoker builders CMakeMake
  stoker builders GROMACS --json
"""

import argparse

from stoker.report.console import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="BUILDER", help="an easyblock, or the package that it is for")
    parser.add_argument("--json", action="store_true", help="print them as JSON")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.describing import all_builders, describe_builder

    if not arguments.name:
        builders = all_builders()
        rows = (f"{each.name:30} {each.summary}" for each in builders)
        print_json({"builders": builders}) if arguments.json else print(*rows, sep="\n")
    elif arguments.json:
        print_json(describe_builder(arguments.name))
    else:
        builder = describe_builder(arguments.name)
        print(f"{builder.name}{f' (extends {builder.base})' * bool(builder.base)}: {builder.summary}".rstrip(": "))
        for each in builder.parameters:
            default = "it is ignored" if each.ignored else f"default: {each.default!r}"
            print(f"  {each.name:32} {each.type or 'any value'}; {default}")
        print("`stoker eb -a` lists the parameters that all builders have.")
    return 0
