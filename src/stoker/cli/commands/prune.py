"""Delete the replaced installs that were kept for running jobs and rollbacks, and recover from killed runs.

No module leads to what is deleted. For a binary cache, see `stoker cache prune`.

examples:
  stoker prune --older-than 7      # longer than the longest job on the cluster
  stoker prune --dry-run
"""

import argparse

from stoker.api.prefix_upkeep import prune
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import days, say, size_text
from stoker.report.console import print_json
from stoker.store.commit.usage import LONGEST_JOB_DAYS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    purpose = f"keep those replaced since then (default: {LONGEST_JOB_DAYS})"
    parser.add_argument("--older-than", type=days, default=LONGEST_JOB_DAYS, metavar="DAYS", help=purpose)
    parser.add_argument("--dry-run", action="store_true", help="only say what would be deleted")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    done = prune(read_settings(arguments), arguments.older_than, dry_run=arguments.dry_run)
    if arguments.json:
        deleted = [{"module": tree.module, "path": tree.path, "size": tree.size} for tree in done.deleted]
        kept = [{"module": tree.module, "path": tree.path, "size": tree.size, "why": why} for tree, why in done.kept]
        print_json(
            {"recovered": done.recovered, "deleted": deleted, "kept": kept, "dry_run": arguments.dry_run}, indent=2
        )
        return 0
    for module in done.recovered:
        say(f"recovered {module}")
    for tree in done.deleted:
        say(f"{'would delete' if arguments.dry_run else 'deleted'} {tree.path} ({size_text(tree.size)})")
    for tree, why in done.kept:
        say(f"kept {tree.path} ({size_text(tree.size)}): {why}")
    if not (done.deleted or done.kept):
        print("nothing to delete")
    return 0
