"""Delete the replaced installs that were kept for running jobs, and recover from killed runs.

No module leads to what is deleted. For a binary cache, see `stoker cache prune`.

examples:
  stoker prune --older-than 7      # longer than the longest job on the cluster
  stoker prune --dry-run
"""

import argparse

from stoker.cli.options import add_settings
from stoker.cli.prefix_output import DAY, days, open_store, print_json, say, size_text
from stoker.store.commit.leftovers import discard, leftovers
from stoker.store.commit.locks import recover_abandoned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--older-than", type=days, default=0, metavar="DAYS", help="keep those replaced since then")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be deleted")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    recovered = [] if arguments.dry_run else recover_abandoned(store)
    found = list(leftovers(store, arguments.older_than * DAY))
    deleted = [leftover for leftover in found if arguments.dry_run or discard(store, leftover)]
    if arguments.json:
        trees = [{"module": tree.module, "path": str(tree.path), "size": tree.size} for tree in deleted]
        print_json({"recovered": recovered, "deleted": trees, "dry_run": arguments.dry_run})
        return 0
    for module in recovered:
        say(f"recovered {module}")
    for tree in deleted:
        say(f"{'would delete' if arguments.dry_run else 'deleted'} {tree.path} ({size_text(tree.size)})")
    if not deleted:
        print("nothing to delete")
    return 0
