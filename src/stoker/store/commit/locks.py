"""One writer per install, whether it is stoker or EasyBuild. Whoever gets a dead writer's lock clears up after it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker.store.commit.easybuild_locks import easybuild_kept_out, lock_key, remove_abandoned
from stoker.store.commit.package_lock import PACKAGE_SUFFIX
from stoker.store.commit.recovery import recover
from stoker.store.commit.usage import PLANS, TAKES_AWAY, USES, using
from stoker.store.layout import JOURNAL_SUFFIX, state_dir
from stoker.store.permissions import Permissions
from stoker.store.prefix import Store
from stoker.system.atomic import DRAFT_SUFFIX
from stoker.system.files import names_in
from stoker.system.lock import BusyError, hold, is_held, refuse_to_wait

_INSTALL_SUFFIX = ".lock"


@contextmanager
def locked(store: Store, module: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    """Hold an install's lock, with what a dead owner left put right. `on_wait` is told once for whom we wait."""
    install, folder = store.scheme.install_folder(store.place(module).package), state_dir(store.settings)
    Permissions(store.settings).make_lock_folder(folder)
    own = folder / (lock_key(install) + _INSTALL_SUFFIX)
    with hold(own, on_wait), easybuild_kept_out(store.settings, install, on_wait):
        recover(store, module)
        yield


@contextmanager
def locked_for_build(store: Store, module: str, needs: list[str], on_wait: Callable[[str], None]) -> Iterator[None]:
    """Also keep what it needs in place. That comes first, as a removal of both takes them in this order too."""
    with using(store, needs, on_wait) as has_waited:
        if has_waited:
            recover_abandoned(store)
        with locked(store, module, on_wait):
            yield


def recover_abandoned(store: Store) -> list[str]:
    """Put right what dead processes left anywhere in the prefix, without waiting. Returns the modules concerned."""
    folder = state_dir(store.settings)
    recovered: list[str] = []
    if not os.access(folder, os.W_OK):
        return recovered
    for file in names_in(folder):
        with suppress(BusyError, PermissionError):
            if JOURNAL_SUFFIX in file:
                module = file.rpartition(JOURNAL_SUFFIX)[0].replace("@", "/", 1)
                with locked(store, module, refuse_to_wait):
                    Path(f"{store.place(module).journal}{DRAFT_SUFFIX}").unlink(missing_ok=True)
                    recovered += [module] if file.endswith(JOURNAL_SUFFIX) else []
            elif file.endswith(_INSTALL_SUFFIX):
                with hold(folder / file, refuse_to_wait):
                    remove_abandoned(store.settings, file.removesuffix(_INSTALL_SUFFIX))
            elif file.endswith((PACKAGE_SUFFIX, PLANS, USES, TAKES_AWAY)):
                is_held(folder / file)
    return recovered
