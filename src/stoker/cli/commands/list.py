"""List the modules of a prefix, and who made them.

examples:
  stoker list --prefix /apps
  stoker list python --json      # those with "python" in their name, in any case
"""

import argparse
import sys

from stoker.cli.options import add_settings
from stoker.cli.prefix_output import open_store, print_json, print_table, size_text
from stoker.store.query.survey import Member, Survey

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
    survey = Survey(open_store(arguments))
    words = [word.lower() for word in arguments.words] or [""]
    members = [survey.member(module) for module in survey.modules if any(word in module.lower() for word in words)]
    if arguments.json:
        print_json({"modules": [_as_json(survey, member) for member in members]})
    elif members:
        print_table([("MODULE", "MADE BY", "ON", "SIZE", ""), *map(_row, members)])
    else:
        print(f"no {'such ' if arguments.words else ''}module in {survey.store.settings.prefix}", file=sys.stderr)
    return 0


def _as_json(survey: Survey, member: Member) -> dict[str, object]:
    manifest = member.manifest
    return {
        "module": member.module,
        "state": member.state,
        "made_by": member.made_by,
        "root": str(survey.store.install_dir(member.module)),
        "alias_of": member.alias_of,
        "key": manifest and manifest.key,
        "finished": manifest and manifest.finished,
        "size": manifest and manifest.size,
        "requested": manifest and manifest.requested,
        "restored_from": manifest and manifest.restored_from,
        "host": manifest and manifest.host and manifest.host.path,
    }


def _row(member: Member) -> tuple[str, ...]:
    manifest = member.manifest
    notes = [
        _STATES.get(member.state),
        member.alias_of and f"alias of {member.alias_of}",
        f"the host's {manifest.host.path}" if manifest and manifest.host else None,
        "from a cache" if manifest and manifest.restored_from else None,
    ]
    facts = (manifest.finished[:10], size_text(manifest.size)) if manifest else ("", "")
    return (member.module, member.made_by, *facts, "; ".join(filter(None, notes)))
