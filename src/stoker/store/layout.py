"""Where everything that belongs to one module lies. The visible part is EasyBuild's layout."""

import os
from pathlib import Path

from stoker.naming import PackageId
from stoker.settings import Settings

RECORDS = "easybuild"  # the folder of an install that holds what is known about it
MANIFEST = f"{RECORDS}/stoker-manifest.json"
FILE_LIST = f"{RECORDS}/stoker-files.json"
MODULE_COPY = f"{RECORDS}/stoker-module"
BUILD_LOG = f"{RECORDS}/stoker-build.log.zst"

JOURNAL_SUFFIX = ".journal"
OLD_TREE_MARK = ".stoker-old-"
STAGING_MARK = ".stoker-new"


def state_dir(settings: Settings) -> Path:
    """Holds a lock file and a journal for each install that is being changed."""
    return settings.software_dir / ".stoker"


def journal_name(module: str) -> str:
    package = PackageId.checked(module)
    return f"{package.name}@{package.version}{JOURNAL_SUFFIX}"


class Place:
    """The paths of one install. A hidden module and its visible twin share them."""

    def __init__(self, settings: Settings, module: str) -> None:
        self.module = module
        self.package = PackageId.checked(module)
        self.name, self.version = self.package.name, self.package.version
        self.install_dir = settings.software_dir / self.name / self.version
        self.module_folder = settings.modules_dir / "all" / self.name
        self.journal = state_dir(settings) / journal_name(module)
        # Beside the install: on the same file system, and a read-only folder can't be renamed to another parent.
        self.staging_dir = self.install_dir.with_name(f".{self.version}{STAGING_MARK}")
        self.copy_under_way = self.old_tree("copy")

    def old_tree(self, transaction: str) -> Path:
        return self.install_dir.with_name(f".{self.version}{OLD_TREE_MARK}{transaction}")

    def module_file(self, suffix: str) -> Path:
        return self.module_folder / (self.package.dotted_version + suffix)

    def module_files(self) -> list[Path]:
        """Those that lead to this install now: in Lua or Tcl, hidden or not."""
        names = (f"{dot}{self.version}{suffix}" for dot in ("", ".") for suffix in (".lua", ""))
        files = (self.module_folder / name for name in names)
        return [file for file in files if os.path.lexists(file) and not file.is_dir()]


def beside(module_file: Path, purpose: str) -> Path:
    """A name for a working copy of a module file. Module tools ignore names that end in a tilde."""
    return module_file.with_name(f".{module_file.name}.{purpose}~")
