"""What a build key hashes, and the form in which manifests store it."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import lru_cache
from hashlib import sha256

from msgspec import Raw, Struct, json

UNKNOWN = "unknown"  # as a value, it makes no install stale and matches no entry of a cache

_LONGEST_QUOTED = 60
_ENCODER = json.Encoder(order="deterministic")


class Kind(StrEnum):
    """The values are a stored format, not messages: to edit one changes every key. `changes.py` has the words."""

    MODULE = "module"
    EASYBLOCK = "easyblock"
    PARAMETER = "parameter "
    SOURCE = "source "
    CONTENTS = "contents "  # of a source that no checksum pins
    CRATES = "the list of crates"
    COMPONENT = "component "
    EXTENSION = "extension "
    PATCH = "patch "
    ORDER = "order"
    TOOLCHAIN = "toolchain "
    DEPENDENCY = "dependency "
    BUILD_DEPENDENCY = "build dependency "
    OPTION = "--"
    CPU = "CPU"
    BUILDER = "builder"
    HOOKS = "hooks"
    SITE_EASYBLOCKS = "site easyblocks"
    EB_OPTIONS = "eb options"
    VARIABLE = "variable "
    SECRET = "secret "
    HOST_PROGRAM = "host program"
    HOST_VERSION = "host version"
    OTHER = ""  # written by a later stoker


NEEDS = frozenset({Kind.TOOLCHAIN, Kind.DEPENDENCY, Kind.BUILD_DEPENDENCY})


class Ingredient(Struct, frozen=True, array_like=True, gc=False):
    kind: Kind
    name: str  # empty for a kind of which a build has only one
    value: str  # one that starts with # is a digest

    @property
    def subject(self) -> tuple[Kind, str]:
        return self.kind, self.name


Ingredients = tuple[Ingredient, ...]


def key_of(ingredients: Iterable[Ingredient]) -> str:
    return sha256(encoded(to_stored(ingredients))).hexdigest()


def is_certain(ingredients: Iterable[Ingredient]) -> bool:
    return all(ingredient.value != UNKNOWN for ingredient in ingredients)


def value_of(ingredients: Iterable[Ingredient], kind: Kind, name: str = "") -> str | None:
    return next((each.value for each in ingredients if each.kind is kind and each.name == name), None)


def encoded(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except (TypeError, UnicodeEncodeError):
        return _ENCODER.encode(_fit_for_json(value))


def _fit_for_json(value: object) -> object:
    """A recipe may have keys that are no text, and a path may not be UTF-8."""
    if isinstance(value, dict):
        return {ascii(key): _fit_for_json(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(ascii, value))
    return list(map(_fit_for_json, value)) if isinstance(value, list | tuple) else ascii(value)


def digest_of(value: object) -> str:
    return sha256(encoded(value)).hexdigest()[:24]


def brief(value: object) -> str:
    """A short value stands for itself, so that a change can be quoted."""
    text = (content := encoded(value)).decode()
    return text if len(text) <= _LONGEST_QUOTED and not _holds_a_login(text) else f"#{digest_of(Raw(content))}"


def _holds_a_login(text: str) -> bool:
    if "://" not in text:
        return False
    from stoker.system.secrets import hide_logins

    return hide_logins(text) != text


def to_stored(ingredients: Iterable[Ingredient]) -> dict[str, str]:
    return {each.kind + each.name: each.value for each in ingredients}


def from_stored(stored: Mapping[str, str]) -> Ingredients:
    return tuple(Ingredient(*_subject_of(label), value) for label, value in stored.items())


@lru_cache(maxsize=4096)
def _subject_of(label: str) -> tuple[Kind, str]:
    kind = max((kind for kind in Kind if label.startswith(kind)), key=len)
    return kind, label.removeprefix(kind)
