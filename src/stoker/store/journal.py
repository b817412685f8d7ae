"""The note that a transaction leaves so that another process can finish or undo it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.naming import Placement
from stoker.store import formats
from stoker.store.layout import Place
from stoker.system.atomic import replace_file
from stoker.system.files import flush, read_if_there

JOURNAL_FORMAT = 1


class Journal(Struct, frozen=True, kw_only=True):
    format: int = JOURNAL_FORMAT
    module: str
    id: str
    state: Literal["building", "committing", "removing", "adopting"]  # the second and third are finished, not undone
    staged: bool = False
    had_folder: bool = False
    module_files: dict[str, int] = {}  # those that were there at first, with their modification times
    placement: Placement | None = None  # None: a flat name

    # Known when committing.
    new_file: str = ""  # the name of the module file; empty for an alias
    syntax: Literal["Lua", "Tcl"] = "Lua"
    module_class: str = ""
    alias_of: str | None = None
    make_default: bool = False
    # For a rollback.
    restores: str = ""  # the id of the old tree that comes back
    restored_transaction: str = ""  # that of its manifest, if it has one
    # For an adoption: the folder of records as it was.
    records_mode: int = 0
    records_time: int = 0

    @property
    def leaves_install_alone(self) -> bool:
        return self.state == "adopting" or (self.state == "building" and self.staged and self.had_folder)


def read_journal(place: Place) -> Journal | None:
    content = read_if_there(place.journal)
    try:
        return None if content is None else formats.decode(content, Journal, JOURNAL_FORMAT, place.journal)
    except formats.DamagedError as error:
        hint = f"delete it, and build {place.module} again with --rebuild"
        raise StokerError(error.cause, file=place.journal, hint=hint) from None


def write_journal(place: Place, journal: Journal) -> None:
    """It is on the disk before the steps that it announces begin."""
    if place.placement != Placement("", place.module):
        journal = replace(journal, placement=place.placement)
    replace_file(place.journal, formats.encode(journal), 0o644, durable=True, locked=True)
    flush(place.journal.parent)
