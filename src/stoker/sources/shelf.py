"""The copies of a source that lie on this machine. Nothing here writes to them or uses the network."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import layout, slot, verify
from stoker.sources.digests import remembered_sha256
from stoker.sources.git.repository import Git
from stoker.sources.origin import Origin, origin_for, read_note
from stoker.sources.wanted import Wanted


class Shelf:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.folders = settings.sources  # downloads go to the first that takes them
        if self.folders and not any(slot.can_write(folder / "file") for folder in self.folders):
            self.folders += (settings.prefix / "sources",)  # a site's store of sources is often read-only

    def copies(self, source: Source) -> Iterator[Path]:
        """All files of its name, in the order in which they count."""
        places = layout.all_places(source)
        filed = [(folder / place).absolute() for folder in (*self.folders, *self._settings.recipes) for place in places]
        return filter(os.path.isfile, dict.fromkeys([*layout.beside_recipe(source), *filed]))

    def mirrored(self, source: Source) -> Iterator[Path]:
        """The same for those mirrors that are folders."""
        mirrors = filter(None, map(layout.local_folder, self._settings.mirrors))
        return filter(os.path.isfile, (mirror / place for mirror in mirrors for place in layout.all_places(source)))

    def locate(self, source: Source) -> Path | None:
        """The copy that a build would use. For a source with a good checksum, the first that it would check."""
        wanted = Wanted(source, self._settings, Git(offline=True))
        if wanted.is_pinned:
            paths = chain(self.copies(wanted.source), self.mirrored(wanted.source))
            return next((path for path in paths if not wanted.is_anothers(read_note(path))), None)
        return next((path for path, _ in self._believed(wanted)), None)

    def identify(self, source: Source) -> str | None:
        """What a source without a checksum counts by: `sha256:HEX` or `commit:HEX`. None until it is fetched."""
        wanted = Wanted(source, self._settings, Git(offline=True))
        return next((origin.identity for _, origin in self._believed(wanted)), None) or wanted.expected_identity()

    def _believed(self, wanted: Wanted) -> Iterator[tuple[Path, Origin]]:
        source = wanted.source
        for path in [*self.copies(source), *(() if wanted.original_sha256 else self.mirrored(source))]:
            with suppress(OSError):
                sha256, note = remembered_sha256(path, self._settings), read_note(path)
                if not (_quick_fault(path, source) or wanted.objection(path, sha256, note)):
                    yield path, origin_for(source, sha256, note)


def _quick_fault(path: Path, source: Source) -> str | None:
    if any(source.checksums):
        return verify.fault(path, source)
    return verify.plain_fault(verify.head_of(path), source.filename)
