"""Change an install through a transaction: work on a copy, and claim no more in the manifest than was done."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.plan.keys import MADE_BY_EB, key_of
from stoker.plan.model import Spec
from stoker.store.formats import DamagedError
from stoker.store.journal import read_journal
from stoker.store.layout import Place
from stoker.store.manifest import Manifest, read_manifest

_OF_THE_MODULE = ("parameter mod", "parameter sanity_", "parameter enhance_sanity_check", "--filter-env-vars")


def copy_earlier_install(place: Place, files_dir: Path) -> Manifest | None:
    """Fill the folder of a transaction that has begun. Returns the earlier manifest, if stoker built the files."""
    journal = read_journal(place)
    assert journal is not None
    if not journal.had_folder:
        return None
    earlier = place.install_dir if journal.staged else place.old_tree(journal.id)
    # cp keeps hard links, holes and times, and shares blocks where the file system can.
    _call("cp", "-a", "--reflink=auto", "--", f"{earlier}/.", str(files_dir))
    if not os.stat(files_dir).st_mode & 0o200:
        _call("chmod", "-R", "u+w", "--", str(files_dir))
    try:
        return read_manifest(files_dir)
    except DamagedError:
        return None


def _call(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise StokerError(f"cannot make a working copy of the install: {done.stderr.strip().splitlines()[0]}")


def amended(new: Manifest, earlier: Manifest | None, spec: Spec, added: Collection[str]) -> Manifest:
    """What was not built again keeps its ingredients, so that a changed recipe still shows as stale."""
    if earlier is None or earlier.key == MADE_BY_EB:
        return replace(new, key=MADE_BY_EB, ingredients={})
    extensions = [part for part in spec.recipe.extensions if part.name in added]
    redone = {f"extension {part.name}" for part in extensions} | ({"order"} if extensions else set())
    redone |= {f"patch {patch.file.filename}" for part in extensions for patch in part.patches}

    def is_redone(name: str) -> bool:
        return name in redone or name.startswith(_OF_THE_MODULE)

    ingredients = {name: value for name, value in earlier.ingredients.items() if not is_redone(name)}
    ingredients |= {name: value for name, value in new.ingredients.items() if is_redone(name)}
    packages = [package for package in earlier.packages if package.name not in added]
    return replace(
        earlier,
        module=new.module,
        key=earlier.key if ingredients == earlier.ingredients else key_of(ingredients),
        ingredients=ingredients,
        needs=tuple(dict.fromkeys((*new.needs, *earlier.needs))),
        recipe=new.recipe,
        packages=(*packages, *(package for package in new.packages if package.name in added)),
        size=new.size,
        file_count=new.file_count,
    )
