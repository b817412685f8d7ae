"""What `eb` leaves about itself in an install and in the log."""

import os
import re
from pathlib import Path

from stoker.actions import Actions, Copy, Find, Remove
from stoker.errors import StokerError
from stoker.execute.log import scrub
from stoker.install.eb import guard
from stoker.store.layout import RECORDS
from stoker.system.files import walk
from stoker.system.secrets import Secrets

MAY_HOLD_SECRETS = (".log", ".md", ".env", "-devel", "-devel.lua", ".eb")  # log, report, environment, evaluated recipe


def record_site_hooks(install_dir: Path, hooks: Path | None) -> Actions:
    """`eb` keeps a copy of the hooks that it was given, which should be the site's and not stoker's."""
    for copy in (yield Find(f"reprod*/hooks/{Path(guard.__file__).name}", install_dir / RECORDS)):
        yield Remove(copy if hooks else copy.parent)
        if hooks:
            yield Copy(hooks, copy.with_name(hooks.name), keep_links=False)


def scrub_records(install_dir: Path, secrets: Secrets) -> None:
    for name, entry in walk(install_dir / RECORDS) if (install_dir / RECORDS).is_dir() else ():
        if entry.is_file(follow_symlinks=False) and name.endswith(MAY_HOLD_SECRETS):
            scrub(Path(entry.path), secrets)


def stopped_by_guard(log_tail: bytes) -> StokerError | None:
    if found := re.search(rb"(?m)^%s(.*)" % guard.REFUSAL.encode(), log_tail):
        hint = "give the recipe itself that name, version and suffix, and keep hooks and easyblocks from changing them"
        return StokerError(f"eb was stopped before it changed anything, since {os.fsdecode(found[1])}", hint=hint)
    return None
