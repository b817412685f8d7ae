"""The lock on what the versions of one package share: their folders and their .modulerc."""

from contextlib import AbstractContextManager

from stoker.settings import Settings
from stoker.store.layout import state_dir
from stoker.store.permissions import Permissions
from stoker.system.lock import hold

PACKAGE_SUFFIX = ".package"


def package_lock(settings: Settings, name: str) -> AbstractContextManager[None]:
    """It is held only for a moment."""
    Permissions(settings).make_lock_folder(state_dir(settings))
    return hold(state_dir(settings) / (name + PACKAGE_SUFFIX), brief=True)
