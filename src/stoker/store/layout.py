"""Where everything that belongs to one module lies. The visible part is EasyBuild's layout."""

import os
import time
from pathlib import Path

from stoker.naming import PackageId, Placement
from stoker.settings import Settings

RECORDS = "easybuild"  # the folder of an install that holds what is known about it
MANIFEST = f"{RECORDS}/stoker-manifest.json"
FILE_LIST = f"{RECORDS}/stoker-files.json"
MODULE_COPY = f"{RECORDS}/stoker-module"
BUILD_LOG = f"{RECORDS}/stoker-build.log.zst"

DEFAULT_TREE = "all"
JOURNAL_SUFFIX = ".journal"
LOSS_SUFFIX = "@loss"  # of a note whose time is that of a rollback which broke dependents
OLD_TREE_MARK = ".stoker-old-"
STAGING_MARK = ".stoker-new"
SAVED_MARK = ".stoker-saved-"
OLD_MODULE_MARK = ".stoker-module-"


def module_root(settings: Settings) -> Path:
    """The folder for $MODULEPATH. The folders beside it hold links, by class."""
    return settings.modules_dir / settings.suffix_modules_path


def state_dir(settings: Settings) -> Path:
    """Holds a lock file and a journal for each install that is being changed."""
    return settings.software_dir / ".stoker"


def notes_dir(settings: Settings) -> Path:
    """Holds what was said of installs after their manifests were written."""
    return settings.software_dir / ".stoker-notes"


def flat_name(module: str) -> str:
    package = PackageId.checked(module)
    return f"{package.name}@{package.version}"


def journal_name(module: str) -> str:
    return flat_name(module) + JOURNAL_SUFFIX


class Place:
    """The paths of one install. A hidden module and its visible twin share them."""

    def __init__(self, settings: Settings, module: str, install_folder: str, placement: Placement) -> None:
        self.module = module
        self.package = PackageId.checked(module)
        self.name, self.version = self.package.name, self.package.version
        self.placement = placement
        self.install_dir = settings.software_dir / install_folder
        self.module_subfolder = os.path.dirname(placement.path)  # the same in each class
        self.module_folder = module_root(settings) / self.module_subfolder
        self.journal = state_dir(settings) / journal_name(module)
        # Beside the install: on the same file system, and a read-only folder can't be renamed to another parent.
        self.staging_dir = self._beside_install(STAGING_MARK)
        self.copy_under_way = self.old_tree("copy")

    def old_tree(self, transaction: str) -> Path:
        return self._beside_install(OLD_TREE_MARK + transaction)

    def old_module(self, transaction: str) -> Path:
        """The module file of an old tree, if the tree holds no exact copy of it."""
        return self._beside_install(OLD_MODULE_MARK + transaction)

    def wasted_tree(self) -> Path:
        """A new name for a tree that is not whole, and which `prune` is to delete."""
        return self.old_tree(f"waste{os.urandom(4).hex()}")

    def saved_changes(self) -> Path:
        """A new name, for an administrator's files that can't stay in their place."""
        return self._beside_install(f"{SAVED_MARK}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")

    def module_file(self, suffix: str) -> Path:
        return self.module_folder / (os.path.basename(self.placement.name) + suffix)

    def twins(self) -> tuple[PackageId, PackageId]:
        return self.package._replace(hidden=False), self.package._replace(hidden=True)

    def module_file_names(self) -> list[str]:
        """All that may lead to this install: in Lua or Tcl, hidden or not."""
        stems = (os.path.basename(self.placement.named_as(twin).name) for twin in self.twins())
        return [stem + suffix for stem in stems for suffix in (".lua", "")]

    def module_files(self) -> list[Path]:
        """Those that are there now."""
        files = (self.module_folder / name for name in self.module_file_names())
        return [file for file in files if os.path.lexists(file) and not file.is_dir()]

    def _beside_install(self, mark: str) -> Path:
        return self.install_dir.with_name(f".{self.install_dir.name}{mark}")


def beside(module_file: Path, purpose: str) -> Path:
    """A name for a working copy of a module file. Module tools ignore names that end in a tilde."""
    return module_file.with_name(f".{module_file.name}.{purpose}~")
