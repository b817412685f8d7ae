"""What is known about an install. It lies inside the install, so that the two are swapped together."""

import os
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from stoker import __version__
from stoker.modules.model import Module
from stoker.plan.ingredients import from_stored
from stoker.plan.model import HostProgram, Installed, Need
from stoker.store import formats, layout
from stoker.system.files import read_if_there

MANIFEST_FORMAT = 1
KEY_VERSION = 2  # since 2, a key holds hooks, kept variables and the contents of sources without checksums
SHORTCUTS = ("skip_tests", "ignore_test_failure", "skip_sanity_check")

InstallReason = Literal["asked", "dependency", "unknown"]


class Machine(Struct, frozen=True, kw_only=True):
    """The host that made an install."""

    hostname: str = ""
    system: str = ""  # the distribution, as in "rocky 9.4"
    kernel: str = ""
    architecture: str = ""
    cpu: str = ""  # archspec's name for it
    libc: str = ""  # as in "glibc 2.34"


class Input(Struct, frozen=True, omit_defaults=True):
    """A source or a patch."""

    filename: str
    sha256: str = ""
    url: str = ""


class Package(Struct, frozen=True, omit_defaults=True):
    """The recipe's own package, an extension or a component."""

    name: str
    version: str
    easyblock: str = ""
    sources: tuple[Input, ...] = ()
    patches: tuple[Input, ...] = ()


class Casualty(Struct, frozen=True):
    """A dependent that a rebuild broke."""

    module: str
    file: str  # relative to its install
    wanted: str  # what that file misses, in words
    since: float


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = MANIFEST_FORMAT
    module: Module
    key: str
    key_version: int = 1
    ingredients: dict[str, str] = {}  # as `to_stored` gives them
    host: HostProgram | None = None  # set for a stand-in
    needs: tuple[Need, ...] = ()
    requested: bool = False  # named by the user, and not just a dependency
    reason: InstallReason = "unknown"  # unlike `requested`, it outlasts rebuilds; see `reasons.py`
    recipe_origin: str = ""  # the path that it was read from, unless it is a public one
    is_as_its_recipe: bool = False  # all of it was built from the copies beside the manifest
    adopted: bool = False  # `eb` made it, and stoker only wrote the records
    built: float = 0  # when its files took their place in this prefix; 0: see `built_at`
    upstream_builds: dict[str, float] = {}  # when each of its needs that lay upstream had been built
    recipe: str = ""  # the name of its copy beside the manifest
    recipe_sha256: str = ""  # of that copy, which spares `outdated` reading it
    packages: tuple[Package, ...] = ()  # the recipe's own comes first
    license: str = ""
    options: dict[str, Any] = {}
    machine: Machine = Machine()
    builder: str = "native"
    prebuilt: bool = False  # its binaries came ready-made, so the link audit only warns
    prebuilt_files: tuple[str, ...] = ()  # the same, where only these did
    group: str | None = None  # only its members may read the install
    holds_secrets: tuple[str, ...] = ()  # the kept variables whose secret values the build put into its files
    rights_by_hooks: dict[str, tuple[int, str]] = {}  # by path: a mode and perhaps a group, in place of the usual ones
    unkeyed: str = ""  # what a hook learnt of the machine that the key lacks
    stoker: str = __version__
    user: str = ""
    finished: str = ""
    seconds: float = 0
    size: int = 0
    file_count: int = 0
    tests: dict[str, Any] | None = None
    warnings: tuple[str, ...] = ()
    restored_from: str | None = None  # a binary cache
    module_form: str = ""  # as `form_of` gives it
    has_site_text: bool = False  # its module file has a header or a footer, which `module` lacks
    transaction: str = ""
    serves_since: float | None = None  # when it last lost what a dependent may use; None: when it was installed
    broke: tuple[Casualty, ...] = ()

    @property
    def has_full_key(self) -> bool:
        return self.key_version >= KEY_VERSION

    def as_installed(self, moved_from: str = "") -> Installed:
        facts = {"has_full_key": self.has_full_key, "is_adopted": self.adopted}
        return Installed(self.key, from_stored(self.ingredients), self.host, moved_from, "", **facts)


def read_manifest(install_dir: str | Path) -> Manifest | None:
    file = f"{install_dir}/{layout.MANIFEST}"
    content = read_if_there(file, is_regular=True)
    return None if content is None else formats.decode(content, Manifest, MANIFEST_FORMAT, file)


def manifest_unless_damaged(install_dir: str | Path) -> Manifest | None:
    try:
        return read_manifest(install_dir)
    except formats.DamagedError:
        return None


def this_machine() -> Machine:
    import platform

    import archspec.cpu

    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    kernel = os.uname()
    return Machine(
        hostname=kernel.nodename,
        system=f"{release.get('ID', '')} {release.get('VERSION_ID', '')}".strip(),
        kernel=kernel.release,
        architecture=kernel.machine,
        cpu=archspec.cpu.host().name,
        libc=" ".join(platform.libc_ver()).strip(),
    )
