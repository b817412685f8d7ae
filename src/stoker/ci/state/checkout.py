"""All that is remembered of one checkout, each part read once."""

from copy import copy
from pathlib import Path
from typing import Self

from stoker.ci.state.claims import Claims
from stoker.ci.state.digests import Digests
from stoker.ci.state.folder import state_dir
from stoker.ci.state.listings import Listings
from stoker.ci.state.notes import Notes


class CheckoutState:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = state_dir(root)
        self.digests = Digests(root, self.folder / "digests")
        self.listings = Listings(self.folder)
        self.notes = Notes(self.folder)
        self.claims = Claims(self.folder)

    def for_suppositions(self) -> Self:
        """The same, with notes of its own."""
        state = copy(self)
        state.notes = Notes(self.folder)
        return state

    def is_by_a_job(self, path: str, job: str) -> bool:
        """Whether a file is as some job left it. `job` is the likeliest."""
        own = self.claims.of(job).get(path)
        if own is not None and own == self.digests.of(path):
            return True
        return bool(contents := self.claims.contents(path)) and self.digests.of(path) in contents
