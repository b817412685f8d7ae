"""What naming a recipe does to its install, even where nothing is built."""

import os
from collections.abc import Sequence
from typing import TextIO

from stoker.naming import hidden_name
from stoker.report.console import remark, warn
from stoker.settings import Settings
from stoker.store.manifest import manifest_unless_damaged
from stoker.store.prefix import Store
from stoker.store.reasons import Reasons


def note_as_asked_for(modules: Sequence[str], settings: Settings) -> None:
    """What came as a dependency is then no garbage."""
    store, reasons = Store(settings), Reasons(settings)
    if settings.sanity_check_only or not os.access(settings.software_dir, os.W_OK):
        return
    readable = (module for module in modules if os.access(store.root(module), os.X_OK))
    manifests = {module: manifest_unless_damaged(store.root(module)) for module in readable}
    if unasked := [module for module, known in manifests.items() if known and reasons.of(module, known) != "asked"]:
        from stoker.store.commit.marking import mark

        mark(store, unasked, "asked", _say_waiting)


def set_defaults(modules: Sequence[str], settings: Settings, stream: TextIO) -> None:
    """For --set-default-module. The commit has done it for those that were built."""
    if not settings.set_default_module or settings.sanity_check_only:
        return
    from stoker.store.commit.marking import make_default

    store = Store(settings)
    for named in modules:
        if (module := next(filter(store.installed, (named, hidden_name(named))), None)) is None:
            warn(f"{named} is not made the default version, as it lies in another prefix")
        elif make_default(store, module, _say_waiting):
            print(f"{module} is now the default version", file=stream)


def _say_waiting(owner: str) -> None:
    remark(f"waiting for {owner}")
