"""What a build asks of the caches: is this install there, and if so, give it to me."""

import os
import tempfile
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.plan.ingredients import Kind, is_certain
from stoker.plan.keys import adds_to_an_earlier_install
from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store import inventory, layout
from stoker.store.cache.archive import Packed, unpack
from stoker.store.cache.caches import Caches
from stoker.store.cache.entry import CacheError, DamagedEntryError, Record, record_path
from stoker.store.cache.fitness import lineage, obstacle, target_for
from stoker.store.cache.places import CachePlace, CacheUnreachableError, place_for
from stoker.store.cache.provenance import check_shortcuts, check_unpacked, is_private_record
from stoker.store.cache.reading import Signed, read_archive, read_record
from stoker.store.cache.relocation import Relocation, first_baked, folders_of
from stoker.store.cache.restriction import check_membership, group_after_restore
from stoker.store.commit.module_form import form_of
from stoker.store.manifest import Machine, Manifest, read_manifest, this_machine
from stoker.store.schemes.choice import scheme_of
from stoker.system.files import read_if_there


class CacheEntry(Struct, frozen=True):
    """Found, trusted, and fit for this machine and prefix. Its archive is not yet checked."""

    cache: int  # which of the settings' caches; its URL may hold a password
    record: Record


class BinaryCache:
    """The caches of the settings, in order. Making one raises InputError if the settings can't work."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._caches = Caches(settings)

    @cached_property
    def _machine(self) -> Machine:
        return this_machine()

    def find(self, spec: Spec, on_refusal: Callable[[CacheError], None] = lambda _: None) -> CacheEntry | None:
        """`on_refusal` hears of each entry that is there but can't be used, and once of a cache that doesn't answer."""
        while self._caches.left_out:
            on_refusal(CacheError(f"the cache {self._caches.left_out.pop().shown} is not used with --offline"))
        if not is_certain(spec.ingredients) or adds_to_an_earlier_install(spec.ingredients):
            return None
        for location, place in list(self._caches.places.items()):
            try:
                if signed := self._record(place, spec):
                    self._caches.check_signer(signed, f"{place.shown}/{signed.record.path}")
                    self._check(signed.record, spec)
                    return CacheEntry(self._settings.caches.index(location), signed.record)
            except CacheError as error:
                if not isinstance(error, CacheUnreachableError) or self._caches.drop(location):
                    on_refusal(error)
        return None

    def restore(self, entry: CacheEntry, spec: Spec, into: Path) -> tuple[Manifest, Module, bytes | None]:
        """Fill the empty folder of a transaction. After a CacheError, roll that back and build.

        The last of the three is the text of the module file, if `eb` wrote it or a hook may have changed it.
        """
        place, record = place_for(self._settings.caches[entry.cache]), entry.record
        manifest, items = self._unpacked(place, record, into)
        check_unpacked(manifest, into, spec, self._settings)
        text = (
            read_if_there(into / layout.MODULE_COPY)
            if manifest.builder == "eb" or Kind.HOOKS in manifest.ingredients
            else None
        )
        if text and text.startswith(b"#%Module") != (file_suffix(self._settings.module_syntax) == ""):
            raise CacheError("the cache entry's module file is eb's, and in the other syntax")
        if text and manifest.module_form != form_of(self._settings, scheme_of(self._settings)):
            raise CacheError("the cache entry's module file is ready-made, for another naming scheme or other options")
        if manifest.adopted:
            _note_changes(into, items, list(filter(is_private_record, items)))
        relocation = Relocation(record.folders, folders_of(self._settings))
        if relocation.is_needed:
            if not manifest.has_full_key:  # whoever pushed it may not have looked into compressed files
                relocation.check(first_baked(into, items, record.folders))
            _note_changes(into, items, relocation.tree(into))
        place.mark_used(record.path)
        module = relocation.module(manifest.module)
        warnings = tuple(dict.fromkeys((*manifest.warnings, *relocation.warnings)))
        changes = {"module": module, "requested": spec.requested, "restored_from": place.shown, "warnings": warnings}
        return replace(manifest, **changes), module, text and relocation.moved(text)

    def _unpacked(self, place: CachePlace, record: Record, into: Path) -> tuple[Manifest, dict[str, inventory.Item]]:
        if record.group:
            into.chmod(into.stat().st_mode & ~0o077)  # until the commit has given the files to the group
        with tempfile.TemporaryFile(dir=into) as archive:
            read_archive(place, record.archive_path, record.size, record.sha256, archive)
            archive.seek(0)
            was_open = unpack(archive, into, Packed(record.members, record.unpacked_size))
        try:
            manifest, items = read_manifest(into), inventory.read_inventory(into)
        except StokerError as error:
            raise DamagedEntryError(f"the cache entry can't be used: {error.cause}", file=place.shown) from None
        if manifest is None or (manifest.key, manifest.module.name) != (record.key, record.module):
            raise DamagedEntryError("the cache entry is damaged: its archive holds another install", file=place.shown)
        return replace(manifest, group=group_after_restore(record.group, manifest, was_open, self._settings)), items

    def _record(self, place: CachePlace, spec: Spec) -> Signed[Record] | None:
        """One key serves all CPUs if the host's compiler builds it. Later kinds of CPU have entries of their own."""
        first = read_record(place, record_path(self._machine, spec.module, spec.key))
        if first is None or first.record.target in (targets := lineage(self._machine.cpu)):
            return first
        paths = (record_path(self._machine, spec.module, spec.key, target) for target in targets)
        return next(filter(None, (read_record(place, path) for path in paths)), first)

    def _check(self, record: Record, spec: Spec) -> None:
        settings = self._settings
        wanted = (spec.module, spec.key, sorted(need.module for need in spec.needs))
        if (record.module, record.key, sorted(record.needs)) != wanted:
            raise CacheError("the cache entry was built with other names of modules, such as hidden ones")
        if spec.has_loose_key:
            cause = "an install below it does not record the contents of a source that has no checksum"
            raise CacheError(f"the cache entry may be of another build: {cause}", hint="rebuild that install once")
        if reason := obstacle(record.target, record.machine, self._machine):
            raise CacheError(f"the cache entry is not for this machine: {reason}")
        if record.target not in lineage(target := target_for(settings.optarch, self._machine)) and not spec.host:
            raise CacheError(f"the cache entry was built for the CPU {record.target}, and --optarch asks for {target}")
        check_shortcuts(record.shortcuts or (), settings)
        if record.group:
            check_membership(record.group)
        Relocation(record.folders, folders_of(settings)).check(record.baked)


def _note_changes(root: Path, items: dict[str, inventory.Item], changed: Iterable[str]) -> None:
    for path in changed:
        if os.path.lexists(file := os.path.join(root, path)):
            items[path] = inventory.describe(file, os.lstat(file))
        else:
            items.pop(path, None)
    inventory.write_inventory(root, items)
