"""A few facts on every recipe of a collection, kept between runs, to search in."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any

import msgspec

from stoker.errors import InputError
from stoker.recipe.collection.bulk import map_on_all_cores
from stoker.recipe.collection.cache import Cache, changed_at, stamp_of
from stoker.recipe.collection.index import RecipeIndex, may_vary
from stoker.recipe.collection.layout import Layout, recipes_in
from stoker.recipe.model import STANDARD, Dialect, Part
from stoker.recipe.templates import expand
from stoker.versions import version_key

MANY = 300  # folders or files to read; from here on it takes long enough to say so


class CatalogEntry(msgspec.Struct, frozen=True, array_like=True):
    location: bytes
    name: str
    version: str
    toolchain_version: str = ""
    module: str = ""  # empty for a recipe that can't be read
    description: str = ""
    extensions: tuple[tuple[str, str], ...] = ()  # components too
    installs: tuple[str, ...] = ()  # the paths that its sanity check looks for
    imports: tuple[str, ...] = ()  # Python modules
    varies: bool = False  # with the environment, so that it is not kept

    @property
    def path(self) -> str:
        return os.fsdecode(self.location)

    @property
    def file(self) -> str:
        return self.location.rpartition(b"/")[2].decode(errors="replace")


def newest_first(entries: Iterable[CatalogEntry]) -> list[CatalogEntry]:
    return sorted(entries, key=lambda e: (version_key(e.version), version_key(e.toolchain_version)), reverse=True)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _imports(part: Part) -> Iterator[str]:
    from stoker.recipe.easyblocks import is_a

    options = part.parameters.get("options")
    named = part.parameters.get("modulename", options.get("modulename") if isinstance(options, dict) else None)
    if is_a(part.easyblock, "PythonPackage"):
        names = [part.name.lower().replace("-", "_")] if named is None else _texts(expand(named, part.templates))
        yield from (name.partition(".")[0] for name in names)


def summarize(path: str, dialect: Dialect = STANDARD) -> CatalogEntry:
    from stoker.recipe.reading.reader import read_recipe

    try:
        recipe = read_recipe(path, dialect=dialect, lenient=True)
    except InputError:
        name, _, rest = CatalogEntry(os.fsencode(path), "", "").file.removesuffix(".eb").partition("-")
        return CatalogEntry(os.fsencode(path), name, rest, varies=may_vary(path))
    checked = [expand(part.parameters.get("sanity_check_paths"), part.templates) for part in recipe.parts]
    return CatalogEntry(
        os.fsencode(path),
        recipe.name,
        recipe.version,
        recipe.toolchain.version,
        recipe.module,
        recipe.description,
        tuple((part.name, part.version) for part in recipe.parts[1:]),
        tuple(dict.fromkeys(_texts(checked))),
        tuple(dict.fromkeys(name for part in recipe.parts for name in _imports(part))),
        recipe.varies,
    )


def _words(entries: list[CatalogEntry]) -> str:
    """All that a search looks at, in lower case. The versions of a package say much the same, so this is short."""
    words: dict[str, None] = {}
    for entry in entries:
        module = entry.module.replace("/", "-")
        extensions = " ".join(f"{name}-{version}" for name, version in entry.extensions)
        text = f"{entry.file} {'' if module in entry.file else module} {extensions} {entry.description}"
        words |= dict.fromkeys(text.lower().split())
    return " ".join(words)


def _units(layout: Layout) -> list[str]:
    return [*layout.loose, *layout.package_folders()]


def _pack(dialect: Dialect, unit: str) -> tuple[bytes, bool]:
    """Also whether it varies."""
    entries = [summarize(path, dialect) for path in ([unit] if unit.endswith(".eb") else recipes_in(unit))]
    return msgspec.msgpack.encode(entries), any(entry.varies for entry in entries)


def _unpack(packed: Iterable[bytes]) -> list[CatalogEntry]:
    decode = msgspec.msgpack.Decoder(list[CatalogEntry]).decode
    first: dict[str, CatalogEntry] = {}
    for data in packed:
        for entry in decode(data):
            first.setdefault(entry.file, entry)
    return list(first.values())


class Overview(msgspec.Struct, array_like=True):
    """Of one folder of recipes. A search reads this in one piece, and then only the units that it points to."""

    paths: list[bytes] = []  # its units, and the folders that they were found in, which have no words
    times: list[int] = []  # -1: it was still being changed
    words: list[str] = []


class Catalog:
    """Its units are loose recipes, and the package folders of a shelf, whose own time is trusted to show changes."""

    def __init__(self, index: RecipeIndex, *, on_long_wait: Callable[[], None] = lambda: None) -> None:
        index.save()
        self._index = index
        self._cache = Cache(index.index_dir, "catalog")
        self._on_long_wait = on_long_wait
        self._packed: dict[str, bytes] = {}
        self._varying: set[bytes] = set()

    def entries(self, *words: str) -> list[CatalogEntry]:
        """At least the entries that hold one of these words; all, given none. An earlier file hides a later one."""
        needles = [word.lower().encode() for word in words if word.isascii()]
        packed = self._data([unit for layout in self._index.layouts for unit in _units(layout)])
        if needles and len(needles) == len(words):  # unpacking costs far more than looking
            packed = [data for data in packed if any(map(data.lower().__contains__, needles))]
        return _unpack(packed)

    def mentioning(self, word: str) -> list[CatalogEntry]:
        """At least the entries with this lower-case word in their name, extensions or description."""
        pairs = chain(*(zip(overview.paths, overview.words, strict=True) for overview in self._overviews))
        return _unpack(self._data([os.fsdecode(path) for path, words in pairs if word in words]))

    @cached_property
    def _overviews(self) -> list[Overview]:
        overviews = []
        for at, folder in enumerate(map(str, self._index.folders)):
            data = self._cache.data(folder, self._index.stamp_files())
            overview = msgspec.msgpack.decode(data, type=Overview) if data else Overview()
            if not data or list(map(changed_at, overview.paths)) != overview.times:
                overview = self._renewed(overview, self._index.layouts[at])
                self._cache.put(folder, self._index.stamp_files(), "", msgspec.msgpack.encode(self._lasting(overview)))
            overviews.append(overview)
        self._cache.save()
        return overviews

    def _lasting(self, overview: Overview) -> Overview:
        rows = zip(overview.paths, overview.times, overview.words, strict=True)
        kept = [(-1, "") if path in self._varying else (time, words) for path, time, words in rows]
        return Overview(overview.paths, [time for time, _ in kept], [words for _, words in kept])

    def _renewed(self, old: Overview, layout: Layout) -> Overview:
        known = dict(zip(zip(map(os.fsdecode, old.paths), old.times, strict=True), old.words, strict=True))
        units = _units(layout)
        times = {path: changed_at(path) if stamp_of(path) else -1 for path in (*units, *layout.listed)}
        words = {unit: known[unit, times[unit]] for unit in units if times[unit] > 0 and (unit, times[unit]) in known}
        changed = [unit for unit in units if unit not in words]
        words |= {unit: _words(_unpack([data])) for unit, data in zip(changed, self._data(changed), strict=True)}
        return Overview(list(map(os.fsencode, times)), list(times.values()), [words.get(path, "") for path in times])

    def _data(self, units: list[str]) -> list[bytes]:
        stamps = {unit: self._index.stamp_files(unit) for unit in units if unit not in self._packed}
        self._packed |= {unit: data for unit, stamp in stamps.items() if (data := self._cache.data(unit, stamp))}
        stale = [unit for unit in stamps if unit not in self._packed]
        if len(stale) > MANY:
            self._on_long_wait()
        self._cache.save()
        packed = map_on_all_cores(partial(_pack, self._index.dialect), stale)
        for unit, (data, varies) in zip(stale, packed, strict=True):
            self._packed[unit] = data
            if varies:
                self._varying.add(os.fsencode(unit))
            else:
                self._cache.put(unit, stamps[unit], "", data)
        self._cache.save()
        return [self._packed[unit] for unit in units]
