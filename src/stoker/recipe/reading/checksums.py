"""Which checksums hold for which file."""

import os
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from stoker.errors import InputError
from stoker.recipe.language.limits import MAX_FILE_BYTES
from stoker.recipe.language.script import ScriptPlace
from stoker.recipe.model import ALGORITHMS, Checksum
from stoker.recipe.templates import expand_text
from stoker.system.text import read_text

Groups = tuple[tuple[Checksum, ...], ...]

CHECKSUMS_FILE = "checksums.json"
BY_LENGTH = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
HEXADECIMAL = re.compile(r"[0-9a-fA-F]+")


def read_checksums_file(folder: str) -> dict[str, Any]:
    path = os.path.join(folder, CHECKSUMS_FILE)
    if not os.path.isfile(path):
        return {}
    hint = 'it holds one object: {"file name": "SHA-256", ...}'
    text = read_text(path, "the file of checksums", 8 * MAX_FILE_BYTES)
    try:
        return msgspec.json.decode(text, type=dict[str, str | list[str | list[str]] | None])
    except msgspec.DecodeError as error:
        raise InputError(f"can't read the checksums: {error}", file=path, hint=hint) from None


def _groups(value: Any, filename: str, scope: Mapping[str, str], place: ScriptPlace) -> Groups:
    """A tuple holds alternatives or (algorithm, value); all of a list must hold; a dict goes by file name."""
    if type(value) is str:
        if len(value) not in BY_LENGTH or not HEXADECIMAL.fullmatch(value):
            cause = f"the checksum of {filename} is not valid: {value!r:.140} ({len(value)} characters)"
            raise place.error(cause, "a SHA-256 checksum is 64 hexadecimal digits, as `sha256sum` prints them")
        return ((Checksum(BY_LENGTH[len(value)], value.lower()),),)
    if value is None:
        return ()
    if isinstance(value, dict):
        place.script.budget.step(len(value))
        named = [item for key, item in value.items() if expand_text(str(key), scope) == filename]
        # Checksums left from another version must fail at download, rather than let the file pass unchecked.
        return _groups(named[0] if named else tuple(value.values()), filename, scope, place)
    if not isinstance(value, list | tuple):
        raise place.wrong(f"the checksum of {filename}", "text")
    if len(value) == 2 and value[0] in ALGORITHMS:
        return ((Checksum(value[0], str(value[1]).lower()),),)
    place.script.budget.step(len(value))
    each = [_groups(item, filename, scope, place) for item in value]
    if isinstance(value, list):
        return tuple(group for groups in each for group in groups)
    return _any_of(each, place)


def _any_of(alternatives: list[Groups], place: ScriptPlace) -> Groups:
    """(a and b) or c, written as (a or c) and (b or c)."""
    merged: list[tuple[Checksum, ...]] = [()] if alternatives else []
    for groups in alternatives:
        place.script.budget.spend(len(groups) * sum(map(len, merged)) * 16)
        merged = [known + group for known in merged for group in groups]
    return tuple(merged)


class Checksums:
    """Hands out the checksums of one part: by position (sources, then patches), by file name, or from the JSON file."""

    def __init__(self, listed: ScriptPlace | None, scope: Mapping[str, str], beside: Mapping[str, Any]) -> None:
        self._entries = listed.items() if listed else []
        self._scope = scope
        self._beside = beside
        self._position = 0
        self._by_name = {
            expand_text(str(key), scope): (value, entry)
            for entry in self._entries
            if type(entry.value) is dict
            for key, value in entry.value.items()
        }

    def next(self, filename: str, place: ScriptPlace) -> Groups:
        position = self._position
        self._position += 1
        entry = self._entries[position] if position < len(self._entries) else None
        name = os.path.basename(filename) if "/" in filename and filename not in self._by_name else filename
        if name in self._by_name and (entry is None or type(entry.value) is dict):
            value, entry = self._by_name[name]
            return _groups(value, name, self._scope, entry)
        if entry is not None and entry.value is not None:
            return _groups(entry.value, name, self._scope, entry)
        value = self._beside.get(name)
        return _groups(tuple(value) if isinstance(value, list) else value, name, self._scope, place)
