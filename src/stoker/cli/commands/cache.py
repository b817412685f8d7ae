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

from stoker.cli.options import add_settings, read_settings
from stoker.cli.prefix_output import DAY, days, open_store, print_json, print_table, say, size_text
from stoker.config import values
from stoker.errors import InputError
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.store.cache.contents import StoredEntry
    from stoker.store.cache.places import CachePlace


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


def _first_cache(settings: Settings) -> "CachePlace":
    from stoker.store.cache.places import place_for

    if not settings.caches:
        raise InputError("no cache is named", hint="give --cache a folder or a URL")
    return place_for(settings.caches[0])


def _push(arguments: argparse.Namespace) -> int:
    from stoker.store.cache.keys import SigningKey
    from stoker.store.cache.push import push
    from stoker.store.query.survey import Survey

    store = open_store(arguments)
    place, key_file = _first_cache(store.settings), store.settings.signing_key
    if place.is_remote and key_file is None:
        cause = f"entries in the remote cache {place.shown} must be signed, or nobody can restore them"
        raise InputError(cause, hint="give --signing-key a key from `stoker cache keygen`")
    key = SigningKey(key_file) if key_file else None
    survey, results = Survey(store), []
    for module in survey.closure(survey.select(arguments.modules)) or survey.modules:
        results.append(result := push(store, module, place, key, force=arguments.force))
        if not arguments.json and result.state != "present":
            details = ", ".join(filter(None, [size_text(result.size) if result.size else "", result.note]))
            say(f"{result.state} {module} ({details})")
    counts = Counter(result.state for result in results)
    if arguments.json:
        print_json({"cache": place.shown, "modules": msgspec.to_builtins(results)})
    else:
        tally = ", ".join(f"{count} {state}" for state, count in counts.items())
        say(f"{place.shown}: {tally or 'the prefix holds nothing to push'}")
    return 1 if counts["refused"] else 0


def _list(arguments: argparse.Namespace) -> int:
    from stoker.store.cache.contents import holdings

    found = holdings(_first_cache(read_settings(arguments)), check_hashes=arguments.verify)
    total = sum(holding.size for holding in found)
    if arguments.json:
        print_json({"entries": [_as_json(holding) for holding in found], "size": total})
    else:
        if found:
            print_table([("ENTRY", "KEY", "SYSTEM", "CPU", "PUSHED", "SIZE", ""), *map(_row, found)])
        print(f"{len(found)} in all, {size_text(total)}")
    return 1 if arguments.verify and any(holding.is_waste for holding in found) else 0


def _row(holding: "StoredEntry") -> tuple[str, ...]:
    if holding.signed is None:
        return (holding.label, "", "", "", "", size_text(holding.size), holding.problem)
    record = holding.signed.record
    facts = (record.key[:12], record.machine.system, record.target, record.pushed[:10], size_text(holding.size))
    return (record.module, *facts, holding.problem or ("signed" if holding.signed.signer else ""))


def _as_json(holding: "StoredEntry") -> dict[str, object]:
    record = msgspec.to_builtins(holding.signed.record) if holding.signed else {}
    signer = holding.signed.signer if holding.signed else None
    return {**record, "path": holding.files[0].path, "size": holding.size, "signer": signer, "problem": holding.problem}


def _prune(arguments: argparse.Namespace) -> int:
    from stoker.store.cache.contents import delete, holdings, to_prune

    place = _first_cache(read_settings(arguments))
    found = holdings(place, check_hashes=arguments.verify)
    doomed = to_prune(found, arguments.max_size, None if arguments.older_than is None else arguments.older_than * DAY)
    for holding in doomed:
        if not arguments.dry_run:
            delete(place, holding)
        if not arguments.json:
            details = ", ".join(filter(None, [size_text(holding.size), holding.problem]))
            say(f"{'would delete' if arguments.dry_run else 'deleted'} {holding.label} ({details})")
    left = sum(holding.size for holding in found) - sum(holding.size for holding in doomed)
    if arguments.json:
        print_json({"deleted": [_as_json(holding) for holding in doomed], "size": left, "dry_run": arguments.dry_run})
    else:
        print(f"{len(found) - len(doomed)} left, {size_text(left)}")
    return 0


def _keygen(arguments: argparse.Namespace) -> int:
    from stoker.store.cache.keys import generate

    public = generate(arguments.file)
    if arguments.json:
        print_json({"private_key_file": str(arguments.file), "public_key": public})
    else:
        say(f"private key: {arguments.file} (keep it secret; push with --signing-key {arguments.file})")
        say(f"public key:  {public} (restore with --trusted-key {arguments.file}.pub)")
    return 0
