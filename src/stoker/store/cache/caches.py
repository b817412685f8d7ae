"""The caches that a run may use, and whose entries it believes."""

from collections.abc import Sequence
from typing import Any

from stoker.errors import InputError
from stoker.settings import Settings
from stoker.store.cache.entry import CacheError
from stoker.store.cache.places import place_for
from stoker.store.cache.reading import Signed


class Caches:
    """Those of the settings in order, or else `default`. Making one raises InputError if the settings can't work."""

    def __init__(self, settings: Settings, default: Sequence[str] = ()) -> None:
        self._trusted: frozenset[str] = frozenset()
        if settings.trusted_keys:
            from stoker.store.cache.keys import trusted

            self._trusted = trusted(settings.trusted_keys)
        named = {location: place_for(location, settings.umask) for location in settings.caches or default}
        self.places = {name: place for name, place in named.items() if not (place.is_remote and settings.offline)}
        self.left_out = [place for name, place in named.items() if name not in self.places]  # for --offline
        for place in self.places.values():
            if place.is_remote and not self._trusted:
                hint = "give --trusted-key the public key of whoever fills it"
                raise InputError(f"the remote cache {place.shown} needs a trusted key", hint=hint)

    def check_signer(self, signed: Signed[Any], shown: str) -> None:
        if self._trusted and signed.signer not in self._trusted:
            how = f"is signed by {signed.signer}, which is not a trusted key" if signed.signer else "is not signed"
            raise CacheError(f"the cache entry {how}", file=shown)

    def drop(self, name: str) -> bool:
        """Ask no more of a cache that is down. Of several threads that find it so, one gets True."""
        return self.places.pop(name, None) is not None
