"""What a job was seen to use, as a note or a cache entry keeps it."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace


class Anchor(StrEnum):
    """A folder that lies elsewhere for another checkout or user. A path counts from the first that holds it."""

    SOFTWARE = "software"  # the prefix's installs
    PROJECT = "project"
    HOME = "home"
    ROOT = "root"


class Footprint(Struct, frozen=True, kw_only=True, omit_defaults=True):
    files: dict[Anchor, dict[str, str]] = {}  # that it read or ran, with their digests; a folder by the names in it
    programs: dict[str, str] = {}  # where PATH led for each name; "" if nowhere
    named: tuple[str, ...] = ()  # the variables that it uses, whether or not they were set
    families: tuple[str, ...] = ()  # patterns of more
    variables: dict[str, str] = {}  # those of them that were set, with a hash of `salt` and the value
    salt: str = ""
    modules: dict[str, str] = {}  # with a hash of their contents
    commit: str = ""  # if it asked git about the history: HEAD, and what `git describe` calls it
    host: str = ""  # if it could not be watched: a hash of all the programs that it might have used
    places: dict[Anchor, str] = {}  # the folders whose paths its outputs hold

    def outside_the_project(self) -> "Footprint":
        return replace(
            self, files={anchor: each for anchor, each in self.files.items() if anchor is not Anchor.PROJECT}
        )
