"""List the modules of a prefix, and who made them.

examples:
  stoker list --prefix /apps
  stoker list python --json      # those with "python" in their name, in any case
"""

import argparse
import sys

from stoker.api.prefix import ListedModule, list_modules
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import print_table, size_text
from stoker.report.console import print_json

_STATES = {
    "changing": "being changed, or left so by a killed run (`stoker prune` recovers it)",
    "no install": "the install is missing",
    "no module": "the module file is missing",
    "damaged": "its manifest is damaged",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="list only modules whose name holds one of these")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    listed = list_modules(settings, arguments.words)
    if arguments.json:
        print_json({"modules": list(map(_as_json, listed))}, indent=2)
    elif listed:
        print_table([("MODULE", "MADE BY", "ON", "SIZE", ""), *map(_row, listed)])
    else:
        print(f"no {'such ' if arguments.words else ''}module in {settings.prefix}", file=sys.stderr)
    return 0


def _as_json(listed: ListedModule) -> dict[str, object]:
    member, manifest = listed.member, listed.member.manifest
    return {
        "module": member.module,
        "state": "broken" if listed.broken else member.state,
        "problems": listed.broken,
        "made_by": member.made_by,
        "root": listed.root,
        "alias_of": member.alias_of,
        "key": manifest and manifest.key,
        "finished": manifest and manifest.finished,
        "size": manifest and manifest.size,
        "requested": manifest and listed.reason == "asked",
        "reason": listed.reason,
        "adopted": bool(manifest and manifest.adopted),
        "restored_from": manifest and manifest.restored_from,
        "host": manifest and manifest.host and manifest.host.path,
    }


def _row(listed: ListedModule) -> tuple[str, ...]:
    member, manifest = listed.member, listed.member.manifest
    notes = [
        f"broken: {listed.broken[0]}" if listed.broken else None,
        _STATES.get(member.state),
        member.alias_of and f"alias of {member.alias_of}",
        f"the host's {manifest.host.path}" if manifest and manifest.host else None,
        "adopted" if manifest and manifest.adopted else None,
        "from a cache" if manifest and manifest.restored_from else None,
    ]
    facts = (manifest.finished[:10], size_text(manifest.size)) if manifest else ("", "")
    return (member.module, member.made_by, *facts, "; ".join(filter(None, notes)))
