"""What a module file says of its place, without running it. Tools write these lines in one way."""

import os
import re
from typing import NamedTuple

from stoker.naming import PackageId
from stoker.store.layout import OLD_TREE_MARK
from stoker.system.files import read_if_there

_ROOT = re.compile(r"""^\s*(?:local root\s*=|set\s+root|setenv[\s(]+"?EBROOT\w+"?,?)\s*"?(/[^"\n]+)""", re.MULTILINE)
_LOAD = re.compile(r"""^\s*(?:depends[_-]on|(?:module |always[_-])?load)[\s(]+["']?([^\s"'()]+)""", re.MULTILINE)
_OPENS = re.compile(r"""^\s*(?:(?:pre|ap)pend[_-]path[\s(]+"?MODULEPATH"?,?|module use)\s*"?(/[^"\n]+)""", re.MULTILINE)
_CONFLICT = re.compile(r"""^conflict[\s(]+"?([^\s"()]+)""", re.MULTILINE)


class Glance(NamedTuple):
    text: str

    @classmethod
    def at(cls, stem: str) -> "Glance | None":
        """None if there is no such file, in Lua or in Tcl."""
        file = next(filter(os.path.isfile, (f"{stem}.lua", stem)), None)
        try:
            return cls(os.fsdecode(read_if_there(file) or b"")) if file else None
        except PermissionError:
            return cls("")

    @property
    def package(self) -> PackageId | None:
        """By its install folder, which has another name during a rebuild in place."""
        if not (found := _ROOT.search(self.text)):
            return None
        above, _, version = found[1].rstrip("/ ").rpartition("/")
        package = PackageId(os.path.basename(above), version.partition(OLD_TREE_MARK)[0].removeprefix("."))
        return package if package.is_plain else None

    @property
    def root(self) -> str:
        return found[1].rstrip("/ ") if (found := _ROOT.search(self.text)) else ""

    @property
    def is_generated(self) -> bool:
        return " Built with EasyBuild" in self.text or " Built with stoker" in self.text

    @property
    def loads(self) -> list[str]:
        return _LOAD.findall(self.text)

    @property
    def opens(self) -> list[str]:
        """The folders that it puts on $MODULEPATH."""
        return [os.path.normpath(folder.strip()) for folder in _OPENS.findall(self.text)]

    @property
    def conflict(self) -> str:
        return found[1] if (found := _CONFLICT.search(self.text)) else ""
