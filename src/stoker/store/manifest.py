"""What is known about an install. It lies inside the install, so that the two are swapped together."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from stoker import __version__
from stoker.modules.model import Module
from stoker.plan.ingredients import from_stored, to_stored
from stoker.plan.keys import patches_of
from stoker.plan.model import HostProgram, Installed, Need, Spec
from stoker.recipe.model import Recipe, Source
from stoker.settings import Settings
from stoker.store import formats, layout
from stoker.system.files import read_if_there
from stoker.system.machine import user_name
from stoker.system.secrets import public_url

MANIFEST_FORMAT = 1
KEY_VERSION = 2  # since 2, a key holds hooks, kept variables and the contents of sources without checksums
SHORTCUTS = ("skip_tests", "ignore_test_failure", "skip_sanity_check")
_OPTIONS = ("optarch", "rpath", "cuda_compute_capabilities", "filter_deps", "hide_deps", "use_host", *SHORTCUTS)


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


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = MANIFEST_FORMAT
    module: Module
    key: str
    key_version: int = 1
    ingredients: dict[str, str] = {}  # as `to_stored` gives them
    host: HostProgram | None = None  # set for a stand-in
    needs: tuple[Need, ...] = ()
    requested: bool = False  # named by the user, and not just a dependency
    recipe: str = ""  # the name of its copy beside the manifest
    packages: tuple[Package, ...] = ()  # the recipe's own comes first
    license: str = ""
    options: dict[str, Any] = {}
    machine: Machine = Machine()
    builder: str = "native"
    prebuilt: bool = False  # its binaries came ready-made, so the link audit only warns
    prebuilt_files: tuple[str, ...] = ()  # the same, where only these did
    group: str | None = None  # only its members may read the install
    holds_secrets: tuple[str, ...] = ()  # the kept variables whose secret values the build put into its files
    stoker: str = __version__
    user: str = ""
    finished: str = ""
    seconds: float = 0
    size: int = 0
    file_count: int = 0
    tests: dict[str, Any] | None = None
    warnings: tuple[str, ...] = ()
    restored_from: str | None = None  # a binary cache
    transaction: str = ""
    serves_since: float | None = None  # when it last lost what a dependent may use; None: when it was installed

    @property
    def has_full_key(self) -> bool:
        return self.key_version >= KEY_VERSION

    def as_installed(self, moved_from: str = "") -> Installed:
        return Installed(self.key, from_stored(self.ingredients), self.host, moved_from, has_full_key=self.has_full_key)


def make_manifest(
    spec: Spec,
    module: Module,
    files_dir: Path,
    settings: Settings,
    *,
    seconds: float,
    tests: dict[str, Any] | None = None,
    warnings: Iterable[str] = (),
    prebuilt: bool = False,
    prebuilt_files: Iterable[str] = (),
    fetched: Iterable[tuple[Source, Path]] = (),
) -> Manifest:
    """Describe a finished build. Copies of its recipe and patches, and the list of its files, go into `files_dir`."""
    from stoker.store.cache.leaks import kept_secrets, secrets_in
    from stoker.store.inventory import take_inventory, write_inventory

    recipe = spec.recipe
    _keep_copies(recipe, files_dir / layout.RECORDS, dict(fetched))
    items = take_inventory(files_dir)
    write_inventory(files_dir, items)
    secrets = kept_secrets(settings.keep_env)
    licence, group = (recipe.package.parameters.get(name) for name in ("software_license", "group"))
    return Manifest(
        module=module,
        key=spec.key,
        key_version=KEY_VERSION,
        ingredients=to_stored(spec.ingredients),
        host=spec.host,
        needs=spec.needs,
        requested=spec.requested,
        recipe=os.path.basename(recipe.path),
        packages=tuple(_packages(recipe)),
        license=licence if isinstance(licence, str) else "",
        options={name: getattr(settings, name) for name in _OPTIONS},
        machine=this_machine(),
        builder=spec.support.kind,
        prebuilt=prebuilt,
        prebuilt_files=tuple(prebuilt_files),
        group=settings.group or (group[0] if isinstance(group, list | tuple) else group) or None,
        holds_secrets=secrets_in(secrets, files_dir, items, module),
        user=user_name(),
        finished=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        seconds=round(seconds, 2),
        size=sum(item.size for item in items.values()),
        file_count=sum(item.kind != "folder" for item in items.values()),
        tests=tests,
        warnings=tuple(warning.encode(errors="backslashreplace").decode() for warning in warnings),
    )


def read_manifest(install_dir: str | Path) -> Manifest | None:
    file = f"{install_dir}/{layout.MANIFEST}"
    content = read_if_there(file)
    return None if content is None else formats.decode(content, Manifest, MANIFEST_FORMAT, file)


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


def _packages(recipe: Recipe) -> Iterator[Package]:
    for part in recipe.parts:
        patches = (*part.patches, *recipe.patches_after(part))
        sources = tuple(map(_input, part.sources))
        yield Package(part.name, part.version, part.easyblock, sources, tuple(_input(patch.file) for patch in patches))


def _input(source: Source) -> Input:
    # Of a group with alternatives it is not known which one held.
    sure = [group[0].value for group in source.checksums if len(group) == 1 and group[0].algorithm == "sha256"]
    url = f"{source.urls[0].rstrip('/')}/{source.download_filename or source.filename}" if source.urls else ""
    return Input(public_url(source.filename), sure[0] if sure else "", public_url(url))


def _keep_copies(recipe: Recipe, records: Path, fetched: dict[Source, Path]) -> None:
    if records.parent.is_dir() and not os.access(records.parent, os.W_OK):
        records.parent.chmod(0o700)
    records.mkdir(exist_ok=True)
    patches = filter(None, (fetched.get(patch.file) for patch in patches_of(recipe)))
    copies = {patch.name: read_if_there(patch) for patch in patches}
    if (text := read_if_there(recipe.path)) is not None:
        copies[os.path.basename(recipe.path)] = os.fsencode(public_url(os.fsdecode(text)))
    for name, content in copies.items():
        if content is not None:
            (records / name).unlink(missing_ok=True)
            (records / name).write_bytes(content)
