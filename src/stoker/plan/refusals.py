"""What keeps a plan from being carried out."""

from collections.abc import Iterator

from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.missing import missing_error, missing_in
from stoker.plan.model import Plan
from stoker.recipe.model import Recipe
from stoker.toolchains.options import option_faults
from stoker.toolchains.table import is_native


def refuse_faults(plan: Plan, finder: RecipeFinder) -> None:
    """A fault in what is installed already, or taken from the host, stops nothing."""
    to_build = [spec for spec in plan.steps if spec.to_build and not spec.host]
    if any(spec.missing for spec in to_build):
        raise missing_error(missing_in(to_build), finder)
    for spec in to_build:
        for fault in toolchain_faults(spec.recipe):
            raise fault


def toolchain_faults(recipe: Recipe) -> Iterator[InputError]:
    options = recipe.package.parameters.get("toolchainopts")
    if options and is_native(recipe.toolchain.name):
        for cause, hint in option_faults(recipe.toolchain.name, options):
            yield InputError(cause, file=recipe.path, line=recipe.lines.get("toolchainopts"), hint=hint)
