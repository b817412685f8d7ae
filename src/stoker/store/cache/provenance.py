"""How an entry came about, as far as its key does not say, and whether that suits the build that wants it."""

import re
from collections.abc import Collection
from pathlib import Path

import zstandard

from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store import formats, layout
from stoker.store.cache.entry import CacheError
from stoker.store.leaks import LICENCE, names_in
from stoker.store.manifest import SHORTCUTS, Manifest
from stoker.system.secrets import Secrets, hide_logins

_WORDS = {
    "skip_tests": "its tests were skipped",
    "ignore_test_failure": "a failure of its tests may have been ignored",
    "skip_sanity_check": "its sanity check was skipped",
}
_LOG_START = 1 << 20  # holds the command line of `eb`
_LONGEST_LOG_READ = 256 << 20


def is_private_record(path: str) -> bool:
    """Where `eb` ran by itself, nothing kept the secrets of its environment out of these."""
    return bool(re.fullmatch(rf"{layout.RECORDS}/(easybuild-.*\.(log(\.\w+)?|md)|reprod.*/.*\.env)", path))


def shortcuts_of(manifest: Manifest) -> tuple[str, ...]:
    """The settings by which an install went unchecked. A builder that ignores a failure always warns of it."""
    has_passed = manifest.builder == "native" and not manifest.warnings
    taken = (name for name in SHORTCUTS if manifest.options.get(name))
    return tuple(name for name in taken if not (name == "ignore_test_failure" and has_passed))


def check_shortcuts(shortcuts: Collection[str], settings: Settings) -> None:
    """Only a build that would take the same shortcut gets such an entry."""
    for name in shortcuts:
        if name not in _WORDS:
            raise CacheError(f"the cache entry was built with {name}", hint="upgrade stoker")
        if not (getattr(settings, name) or (name == "ignore_test_failure" and settings.skip_tests)):
            raise CacheError(f"the cache entry is not taken without --{name.replace('_', '-')}: {_WORDS[name]}")


def check_unpacked(manifest: Manifest, root: Path, spec: Spec, settings: Settings) -> None:
    """What only the install itself can tell."""
    check_shortcuts(shortcuts_of(manifest), settings)
    if {need.site_module for need in manifest.needs} - {None} != {need.site_module for need in spec.needs} - {None}:
        raise CacheError("the cache entry was built with other metadata on its external modules")
    if manifest.builder == "eb" and not manifest.has_full_key:
        _check_command_line(_start_of_log(root, _LOG_START), settings)


def _check_command_line(log: bytes, settings: Settings) -> None:
    """Key and manifest of this entry are silent on these options, but its log has what `eb` was told."""
    command = next((line for line in log.splitlines() if b"--installpath-modules=" in line), b"")
    options = {name.decode() for name in re.findall(rb"[ ']--([a-z-]+)", command)}
    for option in sorted(options & {"hooks", "include-easyblocks"}):
        raise CacheError(f"the cache entry was built with --{option}, and its key does not say with which")
    check_shortcuts([name for name in SHORTCUTS if name.replace("_", "-") in options], settings)


def secret_in(manifest: Manifest, root: Path) -> str | None:
    """In words. The records of an install from before keys were full may never have been cleaned, so they are read."""
    names = set(manifest.holds_secrets)
    if LICENCE in names:
        return LICENCE
    if not manifest.has_full_key:
        text = formats.encode(manifest).decode()
        if hide_logins(text) != text:
            return "a URL with a login, in its manifest"
        names |= names_in(Secrets(), text.encode() + _start_of_log(root, _LONGEST_LOG_READ))
    return f"the value of {', '.join(sorted(names))}" if names else None


def _start_of_log(root: Path, size: int) -> bytes:
    try:
        with zstandard.open(root / layout.BUILD_LOG) as log:
            return bytes(log.read(size))
    except (OSError, zstandard.ZstdError):
        return b""
