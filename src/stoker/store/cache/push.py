"""Put an install into a cache: first its archive, then the record that makes it visible."""

import hashlib
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import StokerError, in_words
from stoker.plan.ingredients import from_stored, is_certain
from stoker.plan.keys import MADE_BY_EB, adds_to_an_earlier_install
from stoker.store import inventory, layout
from stoker.store.cache.archive import pack
from stoker.store.cache.entry import CacheError, DamagedEntryError, Folders, Record, record_path
from stoker.store.cache.fitness import lineage, obstacle, target_of
from stoker.store.cache.places import CachePlace, CacheUnreachableError
from stoker.store.cache.provenance import is_private_record, secret_in, shortcuts_of
from stoker.store.cache.reading import Signed, read_archive, read_record, write_signed
from stoker.store.cache.relocation import first_baked, folders_of
from stoker.store.cache.restriction import restricted_to
from stoker.store.manifest import Manifest
from stoker.store.prefix import Store

if TYPE_CHECKING:
    from stoker.store.cache.keys import SigningKey


class Pushed(Struct, frozen=True):
    module: str
    state: Literal["pushed", "present", "skipped", "refused"]
    size: int = 0
    note: str = ""


def push(store: Store, module: str, place: CachePlace, key: "SigningKey | None", *, force: bool = False) -> Pushed:
    """It takes no lock, so that a prefix can be pushed by someone who may only read it."""
    try:
        if store.installed(module) is None:
            return Pushed(module, "skipped", note="its install is missing or being changed")
        manifest = store.manifest(module)
        if manifest is None or manifest.module.name != module or manifest.key == MADE_BY_EB:
            return Pushed(module, "skipped", note="stoker did not make it, so it has no build key")
        offer = _Offer(store, manifest, place, key)
        if reason := offer.reason_to_skip():
            return Pushed(module, "skipped", note=reason)
        return offer.push(force)
    except CacheUnreachableError:
        raise
    except (StokerError, PermissionError, FileNotFoundError) as error:
        return Pushed(module, "refused", note=in_words(error))


class _Offer:
    """One install, on its way into one cache."""

    def __init__(self, store: Store, manifest: Manifest, place: CachePlace, key: "SigningKey | None") -> None:
        self._store = store
        self._manifest = manifest
        self._place = place
        self._key = key
        self._module = manifest.module.name
        self._root = store.install_dir(self._module)
        self._group = restricted_to(self._root, manifest, store.settings)
        self._folders = _folders_built_for(manifest, store)

    def reason_to_skip(self) -> str | None:
        ingredients = from_stored(self._manifest.ingredients)
        if not is_certain(ingredients):
            return "its key does not hold all that went into it, so no build could be given it"
        if adds_to_an_earlier_install(ingredients):
            return "with keeppreviousinstall it may hold files of an earlier build"
        if self._manifest.unkeyed:
            return f"its key lacks what a hook learnt of this machine: {self._manifest.unkeyed}"
        if any(not mode & 0o005 for mode, _ in self._manifest.rights_by_hooks.values()):
            return "a hook has shut others out of it, or of a part of it"
        if self._group and self._place.is_remote:
            return f"only the group {self._group} may read it, and only a folder can keep it so"
        if self._manifest.adopted and (doubtful := inventory.read_doubtful(self._root)):
            what = "its module file" if doubtful[0] == layout.MODULE_COPY else doubtful[0]
            return f"{what} may have been added or changed by hand; `stoker adopt --as-built` says that it was not"
        if secret := secret_in(self._manifest, self._root):
            return f"it holds {secret}"
        return None

    def push(self, force: bool) -> Pushed:
        earlier, variant = self._earlier()
        if earlier and not force and self._serves_as_well(earlier) and self._is_whole(earlier.record):
            return Pushed(self._module, "present", earlier.record.size)
        with tempfile.TemporaryFile() as archive:
            record = self._packed(archive, variant)
            archive.seek(0)
            self._place.write(record.archive_path, archive, self._root.stat().st_gid if self._group else None)
        write_signed(self._place, record.path, record, self._key)
        if earlier and earlier.record.archive_path != record.archive_path:
            with suppress(CacheError, OSError):  # pruning gets it otherwise
                self._place.delete(earlier.record.archive_path)
        barred = "other" if record.baked and record.baked.pinned else "longer"
        note = f"not for {barred} prefixes: {record.baked.file} has a path compiled in" if record.baked else ""
        return Pushed(self._module, "pushed", record.size, note)

    def _earlier(self) -> tuple[Signed[Record] | None, str]:
        """The entry whose place it would take, and the variant that names this place."""
        target, first = target_of(self._manifest), self._read("")
        if first and target not in lineage(first.record.target) and first.record.target not in lineage(target):
            return self._read(target), target
        return first, ""

    def _read(self, variant: str) -> Signed[Record] | None:
        with suppress(DamagedEntryError):
            return read_record(
                self._place, record_path(self._manifest.machine, self._module, self._manifest.key, variant)
            )
        return None

    def _serves_as_well(self, earlier: Signed[Record]) -> bool:
        """An entry gives way to one that is restricted, has our signature, was checked more, or fits more places."""
        record, manifest = earlier.record, self._manifest
        if self._group and record.group is None:
            return False
        if earlier.signer != (self._key.public if self._key else None):
            return self._key is None
        shortcuts = set(shortcuts_of(manifest))
        if record.shortcuts is None and manifest.has_full_key:
            return bool(shortcuts)
        if shortcuts != set(record.shortcuts or ()):
            return not shortcuts < set(record.shortcuts or ())
        ours, theirs = replace(manifest.machine, cpu=target_of(manifest)), replace(record.machine, cpu=record.target)
        if obstacle(ours.cpu, ours, theirs):
            return True
        is_longer = len(self._folders.software) > len(record.folders.software)
        return not ((record.baked and not record.baked.pinned and is_longer) or obstacle(theirs.cpu, theirs, ours))

    def _is_whole(self, record: Record) -> bool:
        if self._place.is_remote or record.group:  # too far away to be read, or perhaps not ours to read
            return self._place.size(record.archive_path) == record.size
        try:
            read_archive(self._place, record.archive_path, record.size, record.sha256)
        except DamagedEntryError:
            return False
        return True

    def _packed(self, archive: IO[bytes], variant: str) -> Record:
        root, manifest = self._root, self._manifest
        items = _as_built(root)
        if manifest.adopted:
            items = {path: item for path, item in items.items() if not is_private_record(path)}
        records = (layout.FILE_LIST, layout.MANIFEST, layout.MODULE_COPY, layout.BUILD_LOG)
        packed = pack(root, [*items, *(path for path in records if (root / path).is_file())], archive)
        baked = first_baked(root, items, self._folders)
        if self._store.manifest(self._module) != manifest or self._store.installed(self._module) is None:
            raise StokerError("it was changed while it was read")
        archive.seek(0)
        return Record(
            module=self._module,
            key=manifest.key,
            needs=tuple(need.module for need in manifest.needs),
            machine=manifest.machine,
            target=target_of(manifest),
            variant=variant,
            folders=self._folders,
            baked=baked,
            group=self._group,
            shortcuts=shortcuts_of(manifest) if manifest.has_full_key else None,
            sha256=hashlib.file_digest(archive, "sha256").hexdigest(),  # type: ignore[call-overload]
            size=archive.tell(),
            unpacked_size=packed.size,
            members=packed.members,
            pushed=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        )


def _as_built(root: Path) -> dict[str, inventory.Item]:
    if harm := [change for change in inventory.differences(root) if change.change != "added"]:
        raise StokerError(f"it is not as it was built ({harm[0].change}: {harm[0].path}); see `stoker verify`")
    items = inventory.read_inventory(root)
    if special := [path for path, item in items.items() if item.kind == "special"]:
        raise StokerError(f"{special[0]} is not a file, a folder or a link")
    return items


def _folders_built_for(manifest: Manifest, store: Store) -> Folders:
    """The prefix may be seen here under another path than where it was built, as through a mount or a link."""
    folders, software = folders_of(store.settings), str(Path(manifest.module.root).parent.parent)
    if software == folders.software or not os.path.isabs(software):
        return folders
    modules = os.path.normpath(os.path.join(software, os.path.relpath(folders.modules, folders.software)))
    return Folders(software, os.path.realpath(software), modules)
