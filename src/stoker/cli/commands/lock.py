"""Write one file that holds a whole stack: its recipes, patches, checksums and options.

`stoker build --lock FILE` repeats the stack without the recipes. The same input gives the same bytes.

examples:
  stoker lock Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python --output stack.lock
  stoker lock --easystack site.yml --output site.lock
"""

import argparse
import sys
from pathlib import Path

from stoker.api.upkeep.lock_file import lock_text, looks_like_a_lock
from stoker.api.upkeep.locking import lock_stack
from stoker.cli.options import add_settings
from stoker.cli.stacks import add_stack_options, runs_of
from stoker.errors import InputError
from stoker.report.console import print_json
from stoker.report.style import counted
from stoker.system.atomic import replace_file
from stoker.system.files import read_if_there


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_options(parser, lock=False)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="the lock file (default: standard output)")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say whether the file would change")
    parser.add_argument("--json", action="store_true", help="print what was locked as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "pulls", "build")


def run(arguments: argparse.Namespace) -> int:
    file: Path | None = arguments.output
    before = read_if_there(file) if file and file.is_file() else None
    if file and (file.is_dir() or (before and not looks_like_a_lock(file))):
        raise InputError("this is no lock file, so it is not overwritten", file=file, hint="give --output another name")
    if file and not file.resolve().parent.is_dir():
        raise InputError("this folder does not exist", file=file.parent)
    lock = lock_stack(runs_of(arguments), fetches=not arguments.dry_run)
    text, modules = lock_text(lock), sorted({module for run in lock.runs for module in run.needs})
    if file is None:
        sys.stdout.buffer.write(text)
        return 0
    if text != before and not arguments.dry_run:
        _write(file, text)
    if arguments.json:
        print_json({"file": str(file), "modules": modules, "changed": text != before, "dry_run": arguments.dry_run})
    else:
        verb = "is current:" if text == before else "would hold" if arguments.dry_run else "now holds"
        print(f"{file} {verb} {counted(len(modules), 'package')}")
    return 0


def _write(file: Path, text: bytes) -> None:
    if file.exists() and not file.is_file():  # such as /dev/stdout
        file.write_bytes(text)
    else:
        replace_file(file.resolve(), text, file.stat().st_mode & 0o777 if file.exists() else None, durable=True)
