"""Fill, list and prune the first of the settings' caches."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from stoker.errors import InputError, in_words
from stoker.settings import Settings
from stoker.store.cache.contents import StoredEntry, delete, holdings, to_prune
from stoker.store.cache.keys import SigningKey, generate
from stoker.store.cache.places import CachePlace, place_for
from stoker.store.cache.push import Pushed, push
from stoker.store.prefix import Store
from stoker.store.query.survey import Survey


class PrunedCache(NamedTuple):
    deleted: list[StoredEntry]
    left: list[StoredEntry]
    failures: list[str]  # why some that should have gone are left


def first_cache(settings: Settings) -> CachePlace:
    if not settings.caches:
        raise InputError("no cache is named", hint="give --cache a folder or a URL")
    return place_for(settings.caches[0], settings.umask)


def push_installs(store: Store, modules: Sequence[str] = (), *, force: bool = False) -> Iterator[Pushed]:
    """The modules and all that they load, or else the whole prefix."""
    place, key_file = first_cache(store.settings), store.settings.signing_key
    if place.is_remote and key_file is None:
        cause = f"entries in the remote cache {place.shown} must be signed, or nobody can restore them"
        raise InputError(cause, hint="give --signing-key a key from `stoker cache keygen`")
    key, survey = SigningKey(key_file) if key_file else None, Survey(store)
    for module in survey.closure(survey.select(modules)) or survey.modules:
        yield push(store, module, place, key, force=force)


def list_cache(settings: Settings, *, verify: bool = False) -> list[StoredEntry]:
    return holdings(first_cache(settings), check_hashes=verify)


def prune_cache(
    settings: Settings, max_size: int | None, max_age: float | None, *, verify: bool = False, dry_run: bool = False
) -> PrunedCache:
    """`max_age` is in seconds. It goes on past an entry that is another user's to delete."""
    place = first_cache(settings)
    found = holdings(place, check_hashes=verify)
    deleted, failures = [], []
    for entry in to_prune(found, max_size, max_age):
        try:
            if not dry_run:
                delete(place, entry)
            deleted.append(entry)
        except PermissionError as error:
            failures.append(f"{entry.label} stays: {in_words(error)}")
    gone = {entry.files for entry in deleted}
    return PrunedCache(deleted, [entry for entry in found if entry.files not in gone], failures)


def make_key_pair(file: Path) -> str:
    """Returns the public key."""
    return generate(file)
