"""Change an install through a transaction: work on a copy, and claim no more in the manifest than was done."""

import os
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.plan.circumstances import FILTER_ENV_VARS
from stoker.plan.ingredients import UNKNOWN, Ingredient, Ingredients, Kind, from_stored, key_of, to_stored
from stoker.plan.keys import MADE_BY_EB
from stoker.plan.model import Spec
from stoker.recipe.model import Part
from stoker.store.journal import read_journal
from stoker.store.layout import Place
from stoker.store.manifest import SHORTCUTS, Manifest, manifest_unless_damaged

_PARAMETERS_OF_THE_MODULE = ("mod", "sanity_", "enhance_sanity_check")  # how their names start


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
    return manifest_unless_damaged(files_dir)


def _call(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise StokerError(f"cannot make a working copy of the install: {done.stderr.strip().splitlines()[0]}")


def amended(new: Manifest, earlier: Manifest | None, spec: Spec, added: Collection[str]) -> Manifest:
    """What was not built again keeps its ingredients, so that a changed recipe still shows as stale."""
    if earlier is None or earlier.key == MADE_BY_EB:
        return replace(new, key=MADE_BY_EB, ingredients={}, is_as_its_recipe=False)
    extensions = [part for part in spec.recipe.extensions if part.name in added]
    ingredients = _blended(from_stored(earlier.ingredients), from_stored(new.ingredients), extensions)
    packages = [package for package in earlier.packages if package.name not in added]
    binaries = earlier if spec.mode == "module-only" else new
    return replace(
        earlier,
        module=new.module,
        key=earlier.key if to_stored(ingredients) == earlier.ingredients else key_of(ingredients),
        ingredients=to_stored(ingredients),
        needs=tuple(dict.fromkeys((*new.needs, *earlier.needs))),
        recipe=new.recipe,
        recipe_sha256=new.recipe_sha256,
        is_as_its_recipe=False,
        packages=(*packages, *(package for package in new.packages if package.name in added)),
        options=earlier.options | {name: True for name in SHORTCUTS if extensions and new.options[name]},
        prebuilt=binaries.prebuilt,
        prebuilt_files=binaries.prebuilt_files,
        group=new.group or earlier.group,
        holds_secrets=tuple(sorted({*earlier.holds_secrets, *new.holds_secrets})),
        size=new.size,
        file_count=new.file_count,
        warnings=tuple(dict.fromkeys((*earlier.warnings, *(new.warnings if extensions else ())))),
    )


def _blended(old: Ingredients, new: Ingredients, extensions: Sequence[Part]) -> Ingredients:
    """Where the two runs differed in what acts on all of a build, the install is the result of neither."""
    redone = {(Kind.OPTION, FILTER_ENV_VARS), *([(Kind.ORDER, "")] if extensions else [])}
    for part in extensions:
        redone |= {(Kind.EXTENSION, part.name), *((Kind.PATCH, patch.file.filename) for patch in part.patches)}
        redone |= {(Kind.CONTENTS, source.filename) for source in (*part.sources, *part.crates)}

    def is_redone(each: Ingredient) -> bool:
        of_the_module = each.kind is Kind.PARAMETER and each.name.startswith(_PARAMETERS_OF_THE_MODULE)
        return of_the_module or each.subject in redone

    pervasive = {Kind.HOOKS, Kind.SITE_EASYBLOCKS, *([Kind.VARIABLE, Kind.SECRET] if extensions else [])}
    mixed = sorted({each.subject for each in set(old) ^ set(new) if each.kind in pervasive})
    kept = (each for each in old if not is_redone(each) and each.subject not in mixed)
    return (*kept, *filter(is_redone, new), *(Ingredient(*subject, UNKNOWN) for subject in mixed))
