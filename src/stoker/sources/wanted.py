"""Whether a file of the right name is this source, where checksums don't settle that."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from glob import escape
from pathlib import Path

from msgspec.structs import replace

from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import layout, verify
from stoker.sources.archives.kinds import kind_of
from stoker.sources.digests import remembered_sha256
from stoker.sources.git.repository import Answer, Git, is_local
from stoker.sources.installed import built_from
from stoker.sources.origin import Origin, address_of, revision_of, url_digest

_HASH = re.compile("[0-9a-f]{7,64}")


class Wanted:
    """A source, with what can be learnt about it. Its repository is asked only if that matters, and only once.

    `namesakes` are the sources with the same file name that the same run needs.
    """

    def __init__(self, source: Source, settings: Settings, git: Git, namesakes: Sequence[Source] = ()) -> None:
        self.source = layout.with_plain_name(source)
        self.is_pinned = verify.is_pinned(source)
        self.git = git
        self.may_clone = source.git is not None and (not git.offline or is_local(source.git))
        self._settings = settings
        self._address, self._revision = address_of(self.source), revision_of(source)
        self._namesakes = namesakes
        self._turned_down: set[str] = set()  # digests, since a mirror may have the same file without a note

    def objection(self, place: Path, sha256: str, note: Origin | None) -> str | None:
        """Why the file at a place won't do, although no checksum speaks against it."""
        if why := self._objection(place, sha256, note):
            self._turned_down.add(sha256)
        return why

    def _objection(self, place: Path, sha256: str, note: Origin | None) -> str | None:
        if note is None or note.sha256 != sha256:
            return None if self.is_pinned else self._against_unknown(place, sha256)
        if not (self.is_pinned or self._has_address_of(note)):
            differs = "git_config" if self.source.git else "URL or version"
            return f"it was fetched for another source, with another {differs}"
        if self.source.git and note.commit:
            return self._against_commit(note.revision, note.commit)
        if self.source.git:
            return self.objection(place, sha256, None)
        if self.original_sha256 not in (None, sha256):
            return "the file that it was copied from has changed"
        return None

    def doubts(self, place: Path, note: Origin | None) -> bool:
        """Whether a file may be another version's download. It then serves only if nothing can be fetched."""
        source = self.source
        if note or self.is_pinned or source.git or not (source.urls and source.version and self._is_home(place)):
            return False
        return not self._first_users_of(place)

    def was_fetched_for_it(self, note: Origin | None) -> bool:
        return note is not None and (note.address, note.revision) == (self._address, self._revision)

    def is_anothers(self, note: Origin | None) -> bool:
        """Whether the note alone shows that a file is a namesake."""
        return note is not None and not self.was_fetched_for_it(note) and _rules_out(self.source, note.sha256)

    def expected_identity(self) -> str | None:
        """What a fetch would give, if that is known beforehand."""
        if self.source.git is None:
            return self.original_sha256 and f"sha256:{self.original_sha256}"
        commit = self._commit()
        return f"commit:{commit}" if commit and len(commit) in (40, 64) else None

    @cached_property
    def original_sha256(self) -> str | None:
        """Where only a `file:` URL says what the source is, that of the file there."""
        urls = [] if self.is_pinned or self.source.git else self.source.download_urls()
        original = layout.local_folder(urls[0]) if urls else None
        is_there = original and os.path.isfile(original) and os.access(original, os.R_OK)
        return remembered_sha256(original, self._settings) if original and is_there else None

    def _has_address_of(self, note: Origin) -> bool:
        """A recipe may gain or lose URLs, or leave the download to another recipe."""
        source = self.source
        if note.address == self._address or source.git:
            return note.address == self._address
        urls = [url_digest(url, source) for url in source.download_urls()]
        if not urls:
            return not (source.version or any(other.urls for other in self._namesakes))
        return note.url in urls

    def _against_commit(self, revision: str | None, commit: str) -> str | None:
        if revision == self._revision and (self.is_pinned or self._written_hash):
            return None
        ours = self._commit()
        if commit.startswith(ours) if ours else revision == self._revision:
            return None
        return f"it holds commit {commit[:12]}, not {ours[:12] if ours else self._revision}"

    def _against_unknown(self, place: Path, sha256: str) -> str | None:
        """A person or another tool put a file without a note there. It is believed, unless we can know better."""
        is_beside = place in layout.beside_recipe(self.source)
        if self.may_clone and not is_beside and self._answer.is_reachable:
            return "nothing says which commit it holds"
        if place.match(escape(layout.variant(self.source))):
            return None
        if self.source.version and sha256 in self._turned_down and not is_beside:
            return "it is the same file as that of another source"
        if any(self._is_rival(other, place, sha256, is_beside) for other in self._namesakes):
            return "another source of this run has the same name, and nothing says whose this file is"
        if (users := self._first_users_of(place)) and _edition(self.source) not in map(_edition, users):
            return "an install of another version or commit was built from a file of this name while it lay there"
        return None

    def _is_home(self, place: Path) -> bool:
        """Whether it lies where `eb` and stoker put downloads."""
        is_filed = str(place).endswith(f"/{layout.places(self.source)[0]}")
        return is_filed and place not in layout.beside_recipe(self.source)

    def _first_users_of(self, place: Path) -> list[Source]:
        source = self.source
        if not (any(_edition(source)) and (source.urls or source.git) and self._is_home(place)):
            return []
        folder = Path(str(place).removesuffix(layout.places(source)[0]))
        installs = built_from(place, source, self._settings)
        return next((users for users in installs if not (folder / layout.variant(users[0])).exists()), [])

    def _is_rival(self, other: Source, place: Path, sha256: str, is_beside: bool) -> bool:
        """Only for archives: a patch or a licence inherits the URLs of each version, and is still one file."""
        source = self.source
        if not (kind_of(source.filename) and all(each.urls or each.git for each in (source, other))):
            return False
        if (address_of(replace(other, version=source.version)), revision_of(other)) == (self._address, self._revision):
            return False
        if _rules_out(other, sha256):
            return False
        if is_beside:
            return place in layout.beside_recipe(other)
        return other.owner == source.owner or source.owner not in place.parts

    def _commit(self) -> str | None:
        return self._written_hash or self._answer.commit

    @cached_property
    def _written_hash(self) -> str | None:
        """`commit` may also name a branch."""
        written = ((self.source.git and self.source.git.commit) or "").lower()
        return written if _HASH.fullmatch(written) else None

    @cached_property
    def _answer(self) -> Answer:
        repository = self.source.git
        return self.git.ask(repository, self._revision or "") if repository and self.may_clone else Answer()


def _edition(source: Source) -> tuple[str | None, ...]:
    """What tells sources with one name apart, even if their site has moved."""
    if source.git:
        return (revision_of(source),)
    return source.version, source.download_filename


def _rules_out(source: Source, sha256: str) -> bool:
    allowed = [each.value.lower() for group in source.checksums for each in group if each.algorithm == "sha256"]
    return bool(allowed) and sha256 not in allowed
