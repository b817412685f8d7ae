"""Say of an install, after it was made, why it is there or that it is the default. Each is one atomic write."""

from collections.abc import Callable, Collection

from stoker.errors import StokerError
from stoker.modules.model import Syntax
from stoker.store.commit.locks import locked
from stoker.store.commit.module_text import load_name
from stoker.store.commit.registration import set_default
from stoker.store.commit.usage import using
from stoker.store.layout import LOSS_SUFFIX, flat_name, notes_dir
from stoker.store.manifest import InstallReason
from stoker.store.permissions import Permissions
from stoker.store.prefix import Store
from stoker.system.atomic import replace_file
from stoker.system.files import flush


def mark(store: Store, modules: Collection[str], reason: InstallReason, on_wait: Callable[[str], None]) -> None:
    """It waits for a `gc` that has already chosen one of them."""
    with using(store, modules, on_wait):
        for module in modules:
            write_reason(store, module, reason)


def write_reason(store: Store, module: str, reason: InstallReason) -> None:
    _write_note(store, flat_name(module), reason)


def note_loss(store: Store, module: str) -> None:
    """So that `list` and `verify` look into its dependents, though these are younger than its files."""
    _write_note(store, flat_name(module) + LOSS_SUFFIX, "rolled back")


def _write_note(store: Store, name: str, text: str) -> None:
    folder = notes_dir(store.settings)
    Permissions(store.settings).make_lock_folder(folder)
    replace_file(folder / name, f"{text}\n".encode(), 0o644, durable=True)
    flush(folder)


def is_default(store: Store, module: str) -> bool:
    return store.tree.marked_default(module) == (store.alias_target(module) or module)


def make_default(store: Store, module: str, on_wait: Callable[[str], None], *, unset: bool = False) -> bool:
    """Returns whether anything had to change."""
    if is_default(store, module) != unset:
        return False
    with locked(store, module, on_wait):
        target = store.alias_target(module) or module
        if (file := store.module_file(target)) is None:
            raise StokerError(f"{module} has no module file in {store.settings.prefix}, so it can't be the default")
        syntax: Syntax = "Lua" if file.suffix == ".lua" else "Tcl"
        if (file.parent / ".modulerc.lua").exists():  # Lmod then reads no other
            syntax = "Lua"
        place = store.place(module)
        name = load_name(store, target) if target != module else place.placement.name
        set_default(store.settings, place, None if unset else name, syntax)
    return True
