"""The files that jobs wrote in this checkout, with what they held then. Any other file or content is a person's."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from stoker.ci.state.folder import file_name
from stoker.system.atomic import DRAFT_SUFFIX, replace_file
from stoker.system.files import names_in


class Claims:
    def __init__(self, state: Path) -> None:
        self._folder = state / "made"
        self._by_file: dict[str, dict[str, str]] = {}
        self._by_path: dict[str, set[str]] | None = None

    def of(self, job: str) -> dict[str, str]:
        """Paths with their digests."""
        return self._read(file_name(job))

    def contents(self, path: str) -> set[str]:
        """The digests with which any job left this file."""
        if self._by_path is None:
            self._by_path = {}
            for name in names_in(self._folder):
                if not name.endswith(DRAFT_SUFFIX):
                    self._index(self._read(name))
        return self._by_path.get(path, set())

    def record(self, job: str, files: Mapping[str, str]) -> None:
        if files != self.of(job):
            self._folder.mkdir(exist_ok=True)
            content = msgspec.msgpack.encode({os.fsencode(path): digest for path, digest in files.items()})
            replace_file(self._folder / file_name(job), content)
            self.forget(job)

    def forget(self, job: str) -> None:
        """Another process may have changed them."""
        self._by_file.pop(file_name(job), None)
        if self._by_path is not None:
            self._index(self.of(job))

    def _index(self, files: Mapping[str, str]) -> None:
        assert self._by_path is not None
        for path, digest in files.items():
            self._by_path.setdefault(path, set()).add(digest)

    def _read(self, name: str) -> dict[str, str]:
        if name not in self._by_file:
            self._by_file[name] = {}
            with suppress(OSError, msgspec.DecodeError):
                files = msgspec.msgpack.decode((self._folder / name).read_bytes(), type=dict[bytes, str])
                self._by_file[name] = {os.fsdecode(path): digest for path, digest in files.items()}
        return self._by_file[name]
