"""The shared libraries that a recipe forbids its programs and libraries to load, or requires of them."""

import shlex

from stoker.actions import Actions, Probe
from stoker.builders.base import Builder
from stoker.builders.helpers import matches

_USUAL_FOLDERS = ("bin", "lib", "lib64")


def check_linked_libraries(package: Builder) -> Actions:
    """Of each file right in those folders that is linked dynamically. The module must be loaded."""
    banned = [*package.option("banned_linked_shared_libs"), *package.settings.banned_linked_shared_libs]
    required = [*package.option("required_linked_shared_libs"), *package.settings.required_linked_shared_libs]
    for folder in (package.option("bin_lib_subdirs") or _USUAL_FOLDERS) if banned or required else ():
        for file in (yield from matches("*", package.install_dir / folder, "file")):
            listing = yield Probe(f"ldd {shlex.quote(str(file))}", placeholder=None)
            if listing is None or "statically linked" in listing:
                continue
            for library in (library for library in banned if _is_listed(library, listing)):
                raise package.error(f"{file} loads {library}, which is banned", "banned_linked_shared_libs")
            for library in (library for library in required if not _is_listed(library, listing)):
                raise package.error(f"{file} does not load {library}", "required_linked_shared_libs")


def _is_listed(library: str, listing: str) -> bool:
    """It is a path, a file name, or a name as in `z` and `libz`."""
    if library.startswith("/") or ".so" in library:
        return library in listing
    return f"lib{library.removeprefix('lib')}.so" in listing
