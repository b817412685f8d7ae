"""Get a verified copy of one source: from disk if one is there, else into a folder of sources."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stoker.errors import Fault, StokerError
from stoker.settings import Settings
from stoker.sources import layout, slot, verify
from stoker.sources.archives.kinds import is_patch
from stoker.sources.fetched import Fetched
from stoker.sources.origin import origin_for, read_note
from stoker.sources.shelf import Shelf
from stoker.sources.verify import is_wrong_checksum
from stoker.sources.wanted import Wanted
from stoker.sources.web_pages import A_WEB_PAGE
from stoker.system.secrets import hide_logins

if TYPE_CHECKING:
    from stoker.sources.remote import Remote


class MistakableError(StokerError):
    """The source can't be had, and a less careful tool would take something else for it."""


class Errand:
    def __init__(self, wanted: Wanted, shelf: Shelf, settings: Settings, warn: Callable[[str], None]) -> None:
        self.has_downloaded = False
        self._wanted = wanted
        self._source = wanted.source
        self._shelf = shelf
        self._settings = settings
        self._warn = warn
        self._faults: dict[Path, str] = {}  # files that are wrong
        self._objections: dict[Path, str] = {}  # files that are fine, but not this source
        self._doubted: Fetched | None = None  # a file that serves if nothing can be fetched

    def from_disk(self) -> Fetched | None:
        self._faults, self._objections, self._doubted = {}, {}, None
        return self._first_good(self._shelf.copies(self._source))

    def from_elsewhere(self, remote: "Remote", cancelled: threading.Event) -> Fetched:
        source, failures = self._source, list[str]()
        folder = next((folder for folder in self._shelf.folders if slot.can_write(folder / layout.home(source))), None)
        if folder is None and (found := self._first_good(self._shelf.mirrored(source))):
            return found
        if not self._worth_trying():
            return self._last_resort(failures)
        if folder is None:
            return self._last_resort(["no folder of --sources can be written to"])
        with slot.claimed(folder.absolute() / layout.home(source), cancelled, self._announce_wait) as partial:
            if found := self.from_disk():
                return found  # another process was quicker
            origin = remote.obtain(self._wanted, partial, failures)
            if origin is None:
                return self._last_resort(failures)
            if self._doubted and self._doubted.sha256 == origin.sha256:  # installs must not seem older than it
                os.utime(partial, ns=(self._doubted.path.stat().st_mtime_ns,) * 2)
            # Only now: if the recipe's checksum is what is wrong, the user's file stays where it was.
            target = self._make_room(folder.absolute())
            slot.publish(partial, target, origin)
        self.has_downloaded = True
        return Fetched(target, origin.sha256, origin.identity)

    def _first_good(self, paths: Iterable[Path]) -> Fetched | None:
        for path in paths:
            try:
                examined, note = verify.examine(path, self._source), read_note(path)
            except (PermissionError, FileNotFoundError) as error:
                self._faults[path] = str(error.strerror)
                continue
            if examined.fault and is_patch(path.name) and path in layout.beside_recipe(self._source)[-1:]:
                # Whoever edited it would not want another copy to be used behind their back.
                hint = "if you changed it on purpose, update the recipe's checksum"
                raise StokerError(examined.fault, file=path, hint=hint)
            if examined.fault:
                self._faults[path] = examined.fault
            elif objection := self._wanted.objection(path, examined.sha256, note):
                self._objections[path] = objection
            else:
                found = Fetched(path, examined.sha256, origin_for(self._source, examined.sha256, note).identity)
                if self._wanted.doubts(path, note):
                    self._doubted = found
                    break
                for bad, why in self._faults.items():
                    self._warn(f"{bad}: {why}; using {path}")
                return found
        return None

    def _last_resort(self, failures: list[str]) -> Fetched:
        if self._doubted is None:
            raise self._failure(failures)
        return self._doubted

    def _make_room(self, folder: Path) -> Path:
        """A whole file may be another source's, so it stays. A spoilt or outdated one is kept under another name."""
        home, variant = folder / layout.home(self._source), folder / layout.variant(self._source)
        rejected = self._faults | self._objections
        useless = [path for path in rejected if path.is_relative_to(folder) and self._is_useless(path)]
        target = useless[0] if useless else variant if os.path.lexists(home) or os.path.lexists(variant) else home
        for path in dict.fromkeys([*useless, target]):
            with suppress(FileNotFoundError):
                aside = slot.set_aside(path, ".old" if path in self._objections else ".bad")
                self._warn(f"{path}: {rejected.get(path, 'bad')}; fetched it again, and kept it as {aside.name}")
        return target

    def _is_useless(self, path: Path) -> bool:
        if not (slot.can_write(path) and os.access(path, os.R_OK)) or path in layout.beside_recipe(self._source):
            return False
        note = read_note(path)
        is_untouched = note is not None and note.sha256 == verify.digest(path, "sha256")
        is_ours = self._wanted.was_fetched_for_it(note)
        if path in self._objections:
            return is_ours and is_untouched
        return not is_untouched and (is_ours or verify.damage(path, self._source) is not None)

    def _announce_wait(self, holder: str) -> None:
        if f"process {os.getpid()} " not in holder:
            self._warn(f"waiting for {self._source.filename}, which is being fetched by {holder}")

    def _worth_trying(self) -> bool:
        places = [*self._settings.mirrors, *self._source.urls]
        return self._wanted.may_clone or any(not self._settings.offline or layout.local_folder(p) for p in places)

    def _failure(self, failures: list[str]) -> StokerError:
        source, rejected = self._source, self._faults | self._objections
        lines = [f"{path}: {why}" for path, why in rejected.items()] + list(dict.fromkeys(failures))
        if not rejected:
            searched = [*filter(None, [source.recipe_dir]), *map(str, self._settings.sources)]
            lines.insert(0, f"it is not in {' or '.join(dict.fromkeys(searched)) or 'any folder'}")
        if not (source.urls or source.git):
            lines.append("the recipe gives no URL for it")
        elif self._settings.offline and not self._wanted.may_clone:
            lines.append("--offline forbids downloading it")
        details = "".join(f"\n    {hide_logins(line)}" for line in lines)
        has_decoy = bool(rejected or source.git) or any(line.endswith(A_WEB_PAGE) for line in failures)
        kind = MistakableError if self._objections or (has_decoy and not self._wanted.is_pinned) else StokerError
        fault = Fault.WRONG_CHECKSUM if any(map(is_wrong_checksum, lines)) else Fault.NO_SOURCE
        cause = f"can't get {source.filename}, a source of {source.owner}:{details}"
        return kind(cause, hint=self._hint(lines), fault=fault)

    def _hint(self, lines: list[str]) -> str:
        source, folders = self._source, self._settings.sources
        is_taken = self._objections or any(self._wanted.is_anothers(read_note(path)) for path in self._faults)
        place = layout.variant(source) if is_taken else layout.places(source)[0]
        hint = f"put it in {(folders[0] / place).parent}" if folders else "name a folder with --sources"
        if source.instructions:
            return f"{hint}. The recipe says how to get it:\n{source.instructions.strip(chr(10))}"
        if self._objections and not self._wanted.is_pinned:
            return f"{hint}; or, if the file that is there is the right one, give the recipe its checksum"
        if (source.urls or source.git) and self._settings.offline and not self._wanted.may_clone:
            return f"{hint}, or run `stoker fetch RECIPE --mirror DIR` where there is a network"
        if any(map(is_wrong_checksum, lines)):
            return "if you trust the file, update the checksum in the recipe; otherwise replace the file"
        return hint
