"""What keeps a plan from being carried out."""

from collections.abc import Iterator
from pathlib import Path

from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.missing import missing_error, missing_in
from stoker.plan.model import Plan
from stoker.recipe.model import Recipe
from stoker.settings import Settings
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


def refuse_unpinned(plan: Plan) -> None:
    """For --enforce-checksums."""
    for spec in plan.steps:
        if spec.to_build and not spec.host and spec.mode in ("build", "skip"):
            recipe = spec.recipe
            patches = (*(patch for part in recipe.parts for patch in part.patches), *recipe.post_install_patches)
            files = (*(source for part in recipe.parts for source in part.sources), *(each.file for each in patches))
            if bare := [file.filename for file in files if not any(file.checksums)]:
                cause = f"--enforce-checksums: there is no checksum for {', '.join(dict.fromkeys(bare))}"
                raise InputError(cause, file=recipe.path, hint="`stoker checksums` adds them")


def refuse_misplaced_user_modules(plan: Plan, settings: Settings) -> None:
    """`eb` is always told the usual suffix, and would write that into the users' folders."""
    for spec in plan.steps if settings.subdir_user_modules and settings.suffix_modules_path != "all" else ():
        if spec.to_build and spec.support.kind != "native" and spec.placement and spec.placement.opens:
            cause = f"{spec.module} can't go to `eb` with both --subdir-user-modules and --suffix-modules-path"
            raise InputError(cause, file=spec.recipe.path, hint="install it with `eb` itself")


def refuse_stand_ins_outside(sysroot: Path, plan: Plan) -> None:
    """What is built with those would use the host's libraries after all."""
    for spec in plan.steps if any(spec.to_build for spec in plan.steps) else ():
        if spec.host and not Path(spec.host.path).resolve().is_relative_to(sysroot.resolve()):
            cause = f"{spec.module} stands for the host's {spec.host.path}, which is not below --sysroot={sysroot}"
            raise InputError(cause, hint="build it without --use-host, or leave it out with --filter-deps")


def toolchain_faults(recipe: Recipe) -> Iterator[InputError]:
    options = recipe.package.parameters.get("toolchainopts")
    if options and is_native(recipe.toolchain.name):
        for cause, hint in option_faults(recipe.toolchain.name, options):
            yield InputError(cause, file=recipe.path, line=recipe.lines.get("toolchainopts"), hint=hint)
