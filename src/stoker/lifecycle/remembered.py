"""What the builders said of each recipe, kept beside the recipe index so that a warm plan imports none of them."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from msgspec import msgpack

import stoker
from stoker.lifecycle.entry_points import site_builders
from stoker.lifecycle.site import site_reason
from stoker.plan.eb_only import option_reason
from stoker.plan.model import HostProgram, Support
from stoker.recipe.collection.cache import Cache
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.system.machine import is_installed

SETTINGS_ASKED = ("offline", "isolate_network", "allow_network")
"""All that a builder's class methods may read of the settings, unless its `cautions_vary`."""

_ROOMS_ASKED = ("builders", "lifecycle", "plan", "toolchains")  # a recipe's stamp covers the reader


class RememberedSupport:
    """`stamp_of` changes with a recipe, and is None for one that is not as a file has it."""

    def __init__(self, settings: Settings, stamp_of: Callable[[Recipe], str | None]) -> None:
        self._settings = settings
        self._stamp_of = stamp_of
        self._cache = Cache(None if site_builders() else settings.index_dir, "support")  # theirs may look at anything
        self._choices = ascii([is_installed("eb"), *(getattr(settings, name) for name in SETTINGS_ASKED)])

    def support_for(self, recipe: Recipe, host: HostProgram | None) -> Support:
        circumstance = (
            host.version if host else option_reason(recipe, self._settings) or site_reason(recipe, self._settings)
        )
        question = f"{recipe.path} {bool(host)} {circumstance!a} {self._choices}"
        stamp = (own := self._stamp_of(recipe)) and f"{own} {_code_stamp()}"
        if answer := self._cache.data(question, stamp):
            return msgpack.decode(answer, type=Support)
        from stoker.lifecycle.registry import cautions_vary, support_for

        support = support_for(recipe, host, self._settings)
        if support.kind != "native" or not cautions_vary(recipe, host):
            with suppress(UnicodeEncodeError):  # it quotes a recipe's stray bytes
                self._cache.put(question, stamp, "", msgpack.encode(support))
        return support

    def save(self) -> None:
        self._cache.save()


@cache
def _code_stamp() -> str:
    top = os.path.dirname(stoker.__file__)
    files = [entry for entry in os.scandir(top) if entry.is_file()]
    files += (file for room in _ROOMS_ASKED for file in _files_below(os.path.join(top, room)))
    facts = sorted((file.path, (status := file.stat()).st_mtime_ns, status.st_size) for file in files)
    return f"{zlib.crc32(ascii(facts).encode()):x}"


def _files_below(folder: str) -> Iterator[os.DirEntry[str]]:
    for entry in os.scandir(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _files_below(entry.path)
