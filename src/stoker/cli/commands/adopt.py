"""Give the installs that EasyBuild made manifests, so that `verify`, `outdated`, `sbom` and the cache cover them.

Nothing is built, and none of their files is changed. Three files are added to each `easybuild/` folder.

examples:
  stoker adopt --prefix /apps --dry-run
  stoker adopt 'Python*' --as-built
"""

import argparse

from stoker.api.upkeep.adopting import adopt
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import say, say_waiting
from stoker.report.console import complain, print_json
from stoker.report.style import listed
from stoker.store.layout import MODULE_COPY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="NAME/VERSION, a name or a pattern (default: all)")
    purpose = "vouch that they are unchanged, and were built on this kind of machine from today's sources"
    parser.add_argument("--as-built", action="store_true", help=purpose)
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would be adopted")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan")


def run(arguments: argparse.Namespace) -> int:
    choices, outcomes = {"as_built": arguments.as_built, "dry_run": arguments.dry_run}, []
    for outcome in adopt(read_settings(arguments), arguments.modules, say_waiting, **choices):
        outcomes.append(outcome)
        if outcome.state == "failed":
            complain(f"{outcome.module} can't be adopted: {outcome.note}")
        elif not arguments.json:
            files = ["its module file" if path == MODULE_COPY else path for path in outcome.doubtful]
            touched = f"touched since it was built: {listed(files, 3)}" if files else ""
            notes = "; ".join(filter(None, [outcome.note, touched]))
            verb = "would adopt" if arguments.dry_run and outcome.state == "adopted" else outcome.state
            say(f"{verb} {outcome.module}" + (f": {notes}" if notes else ""))
    if arguments.json:
        adopted = [outcome.module for outcome in outcomes if outcome.state == "adopted"]
        print_json({"adopted": adopted, "installs": outcomes, "dry_run": arguments.dry_run}, indent=2)
    elif not outcomes:
        print("nothing to adopt")
    return int(any(outcome.state == "failed" for outcome in outcomes))
