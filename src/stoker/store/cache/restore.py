"""What a build asks of the caches: is this install there, and if so, give it to me."""

import os
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import InputError, StokerError
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store import inventory, layout
from stoker.store.cache.archive import Packed, unpack
from stoker.store.cache.entry import CacheError, DamagedEntryError, Record, record_path
from stoker.store.cache.fitness import lineage, obstacle
from stoker.store.cache.places import CachePlace, CacheUnreachableError, place_for
from stoker.store.cache.reading import Signed, read_archive, read_record
from stoker.store.cache.relocation import Relocation, folders_of
from stoker.store.manifest import Machine, Manifest, read_manifest, this_machine
from stoker.store.prefix import Store
from stoker.system.files import read_if_there


class CacheEntry(Struct, frozen=True):
    """Found, trusted, and fit for this machine and prefix. Its archive is not yet checked."""

    cache: str  # as the settings name it
    record: Record
    requested: bool = False


class BinaryCache:
    """The caches of the settings, in order. Making one raises InputError if the settings can't work."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._trusted: frozenset[str] = frozenset()
        if settings.trusted_keys:
            from stoker.store.cache.keys import trusted

            self._trusted = trusted(settings.trusted_keys)
        places = {location: place_for(location) for location in settings.caches}
        self._places = {name: place for name, place in places.items() if not (place.is_remote and settings.offline)}
        self._left_out = [place.shown for name, place in places.items() if name not in self._places]
        for place in self._places.values():
            if place.is_remote and not self._trusted:
                hint = "give --trusted-key the public key of whoever fills it"
                raise InputError(f"the remote cache {place.shown} needs a trusted key", hint=hint)

    @cached_property
    def _machine(self) -> Machine:
        return this_machine()

    def find(self, spec: Spec, on_refusal: Callable[[CacheError], None] = lambda _: None) -> CacheEntry | None:
        """`on_refusal` hears of each entry that is there but can't be used, and once of a cache that doesn't answer."""
        while self._left_out:
            on_refusal(CacheError(f"the cache {self._left_out.pop()} is not used with --offline"))
        for location, place in list(self._places.items()):
            try:
                if signed := self._record(place, spec):
                    self._check(signed, spec, place)
                    return CacheEntry(location, signed.record, spec.requested)
            except CacheError as error:
                # Of several threads that find a cache down, the one that takes it off the list says so.
                dropped = self._places.pop(location, None) if isinstance(error, CacheUnreachableError) else place
                if dropped:
                    on_refusal(error)
        return None

    def restore(self, entry: CacheEntry, into: Path, store: Store) -> tuple[Manifest, Module, bytes | None]:
        """Fill the empty folder of a transaction. After a CacheError, roll that back and build.

        The last of the three is the text of the module file, if `eb` wrote it.
        """
        place, record = self._places.get(entry.cache) or place_for(entry.cache), entry.record
        with tempfile.TemporaryFile(dir=into) as archive:
            read_archive(place, record, archive)
            archive.seek(0)
            unpack(archive, into, Packed(record.members, record.unpacked_size))
        try:
            manifest, items = read_manifest(into), inventory.read_inventory(into)
        except StokerError as error:
            raise DamagedEntryError(f"the cache entry can't be used: {error.cause}", file=place.shown) from None
        if manifest is None or (manifest.key, manifest.module.name) != (record.key, record.module):
            raise DamagedEntryError("the cache entry is damaged: its archive holds another install", file=place.shown)
        text = read_if_there(into / layout.MODULE_COPY) if manifest.builder == "eb" else None
        if text and text.startswith(b"#%Module") != (file_suffix(store.settings.module_syntax) == ""):
            raise CacheError("the cache entry's module file is eb's, and in the other syntax")
        relocation = Relocation(record.folders, folders_of(store.settings))
        if relocation.is_needed:
            for path in relocation.tree(into):
                if os.path.lexists(file := os.path.join(into, path)):
                    items[path] = inventory.describe(file, os.lstat(file))
                else:
                    items.pop(path, None)
            inventory.write_inventory(into, items)
        place.mark_used(record.path)
        module = relocation.module(manifest.module)
        warnings = tuple(dict.fromkeys((*manifest.warnings, *relocation.warnings)))
        changes = {"module": module, "requested": entry.requested, "restored_from": place.shown, "warnings": warnings}
        return replace(manifest, **changes), module, text and relocation.moved(text)

    def _record(self, place: CachePlace, spec: Spec) -> Signed | None:
        """One key serves all CPUs if the host's compiler builds it. Later kinds of CPU have entries of their own."""
        first = read_record(place, record_path(self._machine, spec.module, spec.key))
        if first is None or first.record.target in (targets := lineage(self._machine.cpu)):
            return first
        paths = (record_path(self._machine, spec.module, spec.key, target) for target in targets)
        return next(filter(None, (read_record(place, path) for path in paths)), first)

    def _check(self, signed: Signed, spec: Spec, place: CachePlace) -> None:
        record = signed.record
        if self._trusted and signed.signer not in self._trusted:
            how = f"is signed by {signed.signer}, which is not a trusted key" if signed.signer else "is not signed"
            raise CacheError(f"the cache entry {how}", file=f"{place.shown}/{record.path}")
        wanted = (spec.module, spec.key, sorted(need.module for need in spec.needs))
        if (record.module, record.key, sorted(record.needs)) != wanted:
            raise CacheError("the cache entry was built with other names of modules, such as hidden ones")
        if reason := obstacle(record.target, record.machine, self._machine):
            raise CacheError(f"the cache entry is not for this machine: {reason}")
        Relocation(record.folders, folders_of(self._settings)).check(record.baked)
