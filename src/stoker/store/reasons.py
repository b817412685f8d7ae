"""Why each install is there. The manifest tells, unless someone has said otherwise since.

Such a word lies outside the install, which may be read-only or a colleague's, and which a rollback exchanges.
"""

import os

from stoker.settings import Settings
from stoker.store.layout import LOSS_SUFFIX, flat_name, notes_dir
from stoker.store.manifest import InstallReason, Manifest
from stoker.system.files import names_in, read_if_there


class Reasons:
    def __init__(self, settings: Settings) -> None:
        self._folder = str(notes_dir(settings))
        self._marked = set(names_in(self._folder))

    def of(self, module: str, manifest: Manifest | None) -> InstallReason:
        if not self._marked or (name := flat_name(module)) not in self._marked:
            return reason_in(manifest)
        is_dependency = os.access(file := f"{self._folder}/{name}", os.R_OK) and read_if_there(file) == b"dependency\n"
        return "dependency" if is_dependency else "asked"


def reason_in(manifest: Manifest | None) -> InstallReason:
    """That an older manifest is not `requested` says little: it may have been named before that run, or after it."""
    if manifest is None:
        return "unknown"
    return "asked" if manifest.requested else manifest.reason


def forget_reason(settings: Settings, module: str) -> None:
    for suffix in ("", LOSS_SUFFIX):
        (notes_dir(settings) / (flat_name(module) + suffix)).unlink(missing_ok=True)
