"""Pushing and restoring, as the commands and a build do it."""

from stoker.store.cache.places import place_for
from stoker.store.cache.push import push
from stoker.store.cache.restore import BinaryCache
from stoker.store.commit.locks import locked
from stoker.store.commit.transaction import Transaction
from stoker.system.lock import refuse_to_wait
from tests.store.fixtures import store_at


def push_all(store, cache, key=None):
    return [push(store, module, place_for(str(cache)), key) for module in store.modules()]


def restore(spec, prefix, *caches, **choices):
    """The store that now holds the install, or else the reasons why no entry was taken."""
    store, refusals = store_at(prefix, caches=tuple(map(str, caches)), **choices), []
    cache = BinaryCache(store.settings)
    if (entry := cache.find(spec, refusals.append)) is None:
        return [refusal.cause for refusal in refusals]
    with locked(store, spec.module, refuse_to_wait):
        transaction = Transaction(store, spec.module, staged=True)
        try:
            manifest, module, text = cache.restore(entry, spec, transaction.begin())
            transaction.commit(manifest, module, text=text)
        finally:
            transaction.roll_back()
    return store
