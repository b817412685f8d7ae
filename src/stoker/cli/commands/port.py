"""Move recipes to another generation of toolchains, or to another release of their package.

Each dependency gets the version that the generation uses, and what the generation lacks is ported too. The new
recipes keep their comments and layout. The old ones are never changed.

examples:
  stoker port BCFtools-1.18-GCC-12.3.0.eb --to 2024a --output ported
  stoker port Mako-1.2.4-GCCcore-12.3.0.eb --to 2024a --version 1.3.9 --output ported
  stoker port --easystack site.yml --to 2025a --output ported
"""

import argparse
from pathlib import Path

from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
from stoker.report.console import complain, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="RECIPE", help="a recipe's path or file name, or an easystack")
    parser.add_argument("--easystack", metavar="FILE", type=Path, help="port what it lists, and write a new one")
    parser.add_argument("--to", metavar="GENERATION", help="as in 2024a, or one of its toolchains, as in GCC,13.3.0")
    parser.add_argument("--version", help="also move the package to this release")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, default=Path(), help="where to write (default: .)")
    parser.add_argument("-f", "--force", action="store_true", help="replace files in DIR that have other contents")
    parser.add_argument("--json", action="store_true", help="print what was written as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.porting import port
    from stoker.api.porting_stack import PortedStack
    from stoker.report.porting import porting_text

    names, file = arguments.names, arguments.easystack
    if not file and len(names) == 1 and names[0].endswith((".yml", ".yaml")):
        names, file = [], Path(names[0])
    if bool(names) == bool(file):
        raise InputError("name recipes, or else an --easystack", hint="`stoker port --help` has examples")
    if not (arguments.to or arguments.version):
        raise InputError("say where to port to", hint="give --to, as in --to 2024a, or --version")
    stack = file and PortedStack(file, arguments.to or arguments.version, arguments.output, overwrite=arguments.force)
    settings, names = read_settings(arguments), stack.names if stack else names
    done = port(names, arguments.to, arguments.version, arguments.output, settings, overwrite=arguments.force)
    new_stack = stack.write(done.modules) if stack else None
    if arguments.json:
        print_json({"written": done.written, "easystack": new_stack and str(new_stack), "faults": done.faults})
    else:
        print(porting_text(done.written, arguments.output, new_stack))
    for fault in done.faults:
        complain(fault)
    return 1 if done.faults else 0
