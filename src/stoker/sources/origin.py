"""The note beside a fetched file that says what it was fetched for. A file's name alone does not tell."""

import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from stoker.recipe.model import Source
from stoker.sources.verify import is_pinned
from stoker.system.atomic import replace_file
from stoker.system.secrets import public_url

_MAX_NOTE_BYTES = 4096


class Origin(Struct, frozen=True, omit_defaults=True):
    sha256: str  # of the file; once someone replaces that, the note is void
    address: str  # see `address_of`
    revision: str | None = None  # the tag or commit, as the recipe wrote it
    commit: str | None = None  # what that stood for
    url: str | None = None  # which of the recipe's URLs gave it; see `url_digest`

    @property
    def identity(self) -> str:
        """What the source counts by. Two archives of one commit need not have the same bytes."""
        return f"commit:{self.commit}" if self.commit else f"sha256:{self.sha256}"


def origin_for(source: Source, sha256: str, note: Origin | None = None) -> Origin:
    """That of a file which serves as this source. `note` is the one that lay beside it."""
    commit, url = (note.commit, note.url) if note and note.sha256 == sha256 else (None, None)
    return Origin(sha256, address_of(source), revision_of(source), commit if source.git else None, url)


def address_of(source: Source) -> str:
    """A digest of its URLs, or of its repository and the way to check that out. Others can read the note."""
    if source.git:
        return _digest(replace(source.git, url=public_url(source.git.url), tag=None, commit=None))
    return _digest([sorted({url_digest(url, source) for url in source.download_urls()}), source.version])


def url_digest(url: str, source: Source) -> str:
    """With the version, since a URL such as `latest/toy.tar.gz` gives one after the other."""
    return _digest([public_url(url).partition("://")[2] or url, source.version])


def revision_of(source: Source) -> str | None:
    return (source.git.commit or f"refs/tags/{source.git.tag}") if source.git else None


def variants_of(source: Source) -> list[str]:
    """Names that differ between sources with one file name. The last also holds once a recipe gains its checksum."""
    checksums = [sorted(checksum.value.lower() for checksum in group) for group in source.checksums if group]
    by_address = _digest([address_of(source), revision_of(source)])
    return [_digest(checksums), by_address] if is_pinned(source) else [by_address]


def note_name(filename: str) -> str:
    return f".{filename}.origin"


def parse_note(content: bytes) -> Origin | None:
    try:
        return msgspec.json.decode(content[:_MAX_NOTE_BYTES], type=Origin)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def read_note(file: Path) -> Origin | None:
    try:
        with file.with_name(note_name(file.name)).open("rb") as note:
            return parse_note(note.read(_MAX_NOTE_BYTES))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def write_note(file: Path, origin: Origin) -> None:
    replace_file(file.with_name(note_name(file.name)), msgspec.json.encode(origin) + b"\n", durable=True)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
