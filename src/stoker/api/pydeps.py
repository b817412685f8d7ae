"""Work out the extensions that Python packages need in a recipe."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from stoker.api.planning import draft_plan, plan_for
from stoker.authoring.pydeps.index import PackageIndex
from stoker.authoring.pydeps.listing import Listing, make_listing
from stoker.authoring.pydeps.resolve import Chooser
from stoker.authoring.pydeps.target import Target
from stoker.authoring.python_needs import Lister
from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.conflicts import version_conflicts
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.sources.pypi.config import read_pip_config
from stoker.store.prefix import Store


def extensions_for(recipe: str, packages: Sequence[str], settings: Settings) -> Listing:
    """`packages` are written as pip takes them."""
    wanted = list(map(_requirement, packages))
    target = Target(plan_for([recipe], settings).steps, Store(settings).install_dir)
    with _package_index(settings) as index:
        return make_listing(Chooser(index, target), list(filter(target.needs, wanted)))


@contextmanager
def lister_for(others: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> Iterator[Lister]:
    """For recipes that are in no file yet, like `others`."""
    with _package_index(settings) as packages:

        def listing(recipe: Recipe, wanted: Sequence[Requirement], *, for_building: bool = False) -> Listing:
            target = _target(recipe, others, index, settings)
            target.provided = target.build_tools if for_building else target.provided
            return make_listing(Chooser(packages, target), list(filter(target.needs, wanted)))

        yield listing


def release_on_index(text: str, recipe: Recipe, folder: Path, index: RecipeIndex, settings: Settings) -> Path:
    """Put the newest release that suits the recipe's Python in the folder: its source, or else a wheel."""
    wanted = _requirement(text)
    project, target = canonicalize_name(wanted.name), _target(recipe, (), index, settings)
    target.provided.pop(project, None)
    with _package_index(settings) as packages:
        chooser = Chooser(packages, target)
        version = next(release.version for release in chooser.choose([wanted]) if release.project == project)
        file = chooser.usable_files(project, version)[0]
        return Path(shutil.copy(packages.fetch(file), folder / file.filename))


def _target(recipe: Recipe, others: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> Target:
    """Another copy of the package itself doesn't count."""
    steps = draft_plan(RecipeFinder([recipe, *others], index, settings.recipes), settings).steps
    own = [spec for spec in steps if spec.recipe.module == recipe.module]
    for conflict in version_conflicts(steps, own):
        raise conflict
    target = Target([*own, *steps], Store(settings).install_dir)
    target.provided.pop(canonicalize_name(recipe.name), None)
    return target


@contextmanager
def _package_index(settings: Settings) -> Iterator[PackageIndex]:
    with (
        tempfile.TemporaryDirectory(prefix="stoker-pydeps-") as downloads,
        closing(PackageIndex(read_pip_config(os.environ), Path(downloads), offline=settings.offline)) as index,
    ):
        yield index


def _requirement(text: str) -> Requirement:
    hint = "write it as in keras, keras==3.9.2 or 'dask[array]>=2024'"
    try:
        requirement = Requirement(text)
        if requirement.marker:
            requirement.marker.evaluate()
    except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
        raise InputError(f"{text!r:.100} does not name a Python package", hint=hint) from None
    if requirement.url:
        raise InputError(f"{requirement.name} must come from an index, not from a URL", hint=hint)
    return requirement
