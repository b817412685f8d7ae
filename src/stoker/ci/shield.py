"""Keep a job in a work tree away from the user's checkout, where no mount can hide that."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from stoker.errors import StokerError

if TYPE_CHECKING:
    from stoker.system.tracing.seccomp import FileCall


class CheckoutReachedError(StokerError):
    def __init__(self, verb: str, file: Path) -> None:
        super().__init__(f"the job {verb.format(file)} the checkout, which only a mount namespace could hide")
        self.reached = file


class Shield(Struct, frozen=True):
    top: Path
    writable: tuple[Path, ...]  # stoker's own places, such as a cache
    readable: tuple[Path, ...]  # what is the same on any commit

    def check(self, call: "FileCall") -> None:
        """Raises if the call, which has not happened yet, would change the checkout or read its sources."""
        follows_links = call.effect in ("open", "run")
        file = _real(call.path) if follows_links else _location(call.path)
        if call.effect == "run" or (call.effect == "open" and not call.flags & (os.O_ACCMODE | os.O_CREAT)):
            if self._covers(file) and not any(map(file.is_relative_to, self.readable)) and file.is_file():
                raise CheckoutReachedError("reads {} from", file)
        elif call.effect != "mkdir" or not os.path.lexists(file):
            for each in filter(self._covers, [file, *([_location(call.origin)] if call.origin else ())]):
                raise CheckoutReachedError("would write {} in", each)

    def _covers(self, file: Path) -> bool:
        return file.is_relative_to(self.top) and not any(map(file.is_relative_to, self.writable))


def _real(path: bytes) -> Path:
    return Path(os.fsdecode(os.path.realpath(path)))


def _location(path: bytes) -> Path:
    folder, name = os.path.split(path.rstrip(b"/"))
    return _real(folder) / os.fsdecode(name)
