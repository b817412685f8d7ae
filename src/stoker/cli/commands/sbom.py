"""Write a software bill of materials, as CycloneDX JSON.

examples:
  stoker sbom --prefix /apps > apps.cdx.json
  stoker sbom lz4 --output lz4.cdx.json      # lz4 and all that it loads
"""

import argparse
import json
from pathlib import Path

from stoker.api.prefix import bill_of_materials
from stoker.cli.options import add_settings, read_settings
from stoker.report.console import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="NAME/VERSION or a name alone; default: all")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to this file, not to standard output")
    parser.add_argument("--json", action="store_true", help="changes nothing: the output is always JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    bill = bill_of_materials(read_settings(arguments), arguments.modules)
    if arguments.output:
        arguments.output.write_text(json.dumps(bill, indent=2) + "\n")
    else:
        print_json(bill, indent=2)
    return 0
