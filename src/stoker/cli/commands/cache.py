"""Fill, list and prune a binary cache, from which `stoker build --cache` restores installs.

examples:
  stoker cache push --prefix /apps --cache /shared/cache
  stoker cache keygen site.key
  stoker cache push --prefix /apps --cache s3://bucket/cache --signing-key site.key
  stoker cache list --cache /shared/cache --verify
  stoker cache prune --cache /shared/cache --max-size 200G
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from stoker.api.prefix import open_prefix
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import days, print_table, say, size_text
from stoker.config import values
from stoker.quantities import TIME_UNITS
from stoker.report.console import complain, print_json

if TYPE_CHECKING:
    from stoker.store.cache.contents import StoredEntry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str, *groups: str) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("--json", action="store_true", help="print JSON")
        add_settings(command, *groups)
        return command

    push = action("push", "store installs of a prefix in the first cache", "prefix", "cache")
    push.add_argument("modules", nargs="*", metavar="MODULE", help="these and all that they load; default: all")
    push.add_argument("--force", action="store_true", help="replace entries that are there")
    listing = action("list", "show the entries of the first cache", "cache")
    listing.add_argument("--verify", action="store_true", help="read every archive, and check its hash")
    prune = action("prune", "delete damaged entries, and those least recently used, from the first cache", "cache")
    prune.add_argument("--max-size", type=size, metavar="SIZE", help="keep at most this much, as in 200G")
    prune.add_argument("--older-than", type=days, metavar="DAYS", help="delete entries not used for so long")
    prune.add_argument("--verify", action="store_true", help="read every archive, and check its hash")
    prune.add_argument("--dry-run", action="store_true", help="only say what would be deleted")
    keygen = action("keygen", "make a key pair for signing entries")
    keygen.add_argument("file", type=Path, metavar="FILE", help="for the private key; the public one goes to FILE.pub")


def size(text: str) -> int:
    """An argument's type."""
    return values.size(text)


def run(arguments: argparse.Namespace) -> int:
    return {"push": _push, "list": _list, "prune": _prune, "keygen": _keygen}[arguments.action](arguments)


def _push(arguments: argparse.Namespace) -> int:
    from stoker.api.caching import first_cache, push_installs

    store, results = open_prefix(read_settings(arguments)), []
    for result in push_installs(store, arguments.modules, force=arguments.force):
        results.append(result)
        if not arguments.json and result.state != "present":
            say(f"{result.state} {result.module} ({_details(result.size, result.note)})")
    counts, shown = Counter(result.state for result in results), first_cache(store.settings).shown
    if arguments.json:
        print_json({"cache": shown, "modules": results}, indent=2)
    else:
        tally = ", ".join(f"{count} {state}" for state, count in counts.items())
        say(f"{shown}: {tally or 'the prefix holds nothing to push'}")
    return 1 if counts["refused"] else 0


def _list(arguments: argparse.Namespace) -> int:
    from stoker.api.caching import list_cache

    found = list_cache(read_settings(arguments), verify=arguments.verify)
    total = sum(entry.size for entry in found)
    if arguments.json:
        print_json({"entries": list(map(_as_json, found)), "size": total}, indent=2)
    else:
        if found:
            print_table([("ENTRY", "KEY", "SYSTEM", "CPU", "PUSHED", "SIZE", ""), *map(_row, found)])
        print(f"{len(found)} in all, {size_text(total)}")
    return 1 if arguments.verify and any(entry.is_waste for entry in found) else 0


def _prune(arguments: argparse.Namespace) -> int:
    from stoker.api.caching import prune_cache

    max_age = None if arguments.older_than is None else arguments.older_than * TIME_UNITS["d"]
    dry_run = arguments.dry_run
    pruned = prune_cache(
        read_settings(arguments), arguments.max_size, max_age, verify=arguments.verify, dry_run=dry_run
    )
    left = sum(entry.size for entry in pruned.left)
    if arguments.json:
        print_json({"deleted": list(map(_as_json, pruned.deleted)), "size": left, "dry_run": dry_run}, indent=2)
    else:
        for entry in pruned.deleted:
            say(f"{'would delete' if dry_run else 'deleted'} {entry.label} ({_details(entry.size, entry.problem)})")
        print(f"{len(pruned.left)} left, {size_text(left)}")
    for failure in pruned.failures:
        complain(failure)
    return 1 if pruned.failures else 0


def _keygen(arguments: argparse.Namespace) -> int:
    from stoker.api.caching import make_key_pair

    public = make_key_pair(arguments.file)
    if arguments.json:
        print_json({"private_key_file": arguments.file, "public_key": public}, indent=2)
    else:
        say(f"private key: {arguments.file} (keep it secret; push with --signing-key {arguments.file})")
        say(f"public key:  {public} (restore with --trusted-key {arguments.file}.pub)")
    return 0


def _details(size: int, note: str) -> str:
    return ", ".join(filter(None, [size_text(size) if size or not note else "", note]))


def _row(entry: "StoredEntry") -> tuple[str, ...]:
    if entry.signed is None:
        return (entry.label, "", "", "", "", size_text(entry.size), entry.problem)
    record = entry.signed.record
    facts = (record.key[:12], record.machine.system, record.target, record.pushed[:10], size_text(entry.size))
    remarks = ["signed"] if entry.signed.signer else []
    remarks += [f"group {record.group}"] if record.group else []
    remarks += [f"--{name.replace('_', '-')}" for name in record.shortcuts or ()]
    return (record.module, *facts, entry.problem or ", ".join(remarks))


def _as_json(entry: "StoredEntry") -> dict[str, object]:
    record = msgspec.to_builtins(entry.signed.record) if entry.signed else {}
    signer = entry.signed.signer if entry.signed else None
    return {**record, "path": entry.files[0].path, "size": entry.size, "signer": signer, "problem": entry.problem}
