"""What the modules that jobs load are now: how each was built, and what came of it."""

import hashlib
import os
from contextlib import suppress
from typing import NamedTuple

from stoker.ci.ingredients import digest
from stoker.modules.model import AddPath, Module, SetVariable
from stoker.naming import PackageId
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.prefix import Store
from stoker.system.files import names_in, read_if_there


class ModuleState(NamedTuple):
    key: str  # of its build, if stoker built it in the prefix; or else of what loading it does
    contents: str  # changes when it is built again with another result, or when its module file is edited
    unlisted_root: str  # its folder, unless stoker has a list of the files in it
    code: str  # all that can read a variable of the caller when it is loaded


def module_state(name: str, settings: Settings) -> ModuleState:
    from stoker.execute.environment import Catalogue

    store = Store(settings)
    installed = store.installed(name) if PackageId.of(name).is_plain else None
    module = Catalogue(store).module(name)
    effect = ascii(module).replace(str(settings.software_dir), "")
    if installed and installed.key:
        files = read_if_there(store.install_dir(name) / layout.FILE_LIST) or b""
        return ModuleState(installed.key, digest((effect, hashlib.sha256(files).hexdigest())), "", _code_of(module))
    module_file = store.module_file(name) if installed else None
    marks = (module_file, module.root, f"{module.root}/{layout.RECORDS}") if module.root else (module_file,)
    searched = [
        names_in(change.path) for change in module.changes if isinstance(change, AddPath) and change.name == "PATH"
    ]
    return ModuleState(
        digest(effect),
        digest((effect, [_last_change(mark) for mark in marks if mark], searched)),
        module.root,
        _code_of(module),
    )


def _code_of(module: Module) -> str:
    reads = (f"${name}" for change in module.changes if isinstance(change, SetVariable) for name in change.reads)
    return "\n".join((*reads, module.lua_footer, module.tcl_footer))


def _last_change(path: str | os.PathLike[str]) -> int:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0
