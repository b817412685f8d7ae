"""What `stoker check` looks for: all that would stop a build, and can be seen without starting one."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.api.planning import draft_plan, finder_for, load_named
from stoker.errors import InputError, StokerError
from stoker.install.preflight import obstacles
from stoker.lifecycle.dialect import index_for
from stoker.lifecycle.registry import files_needed
from stoker.plan.conflicts import version_conflicts
from stoker.plan.missing import missing_errors, missing_in, name_mismatch
from stoker.plan.model import Plan, Spec
from stoker.plan.os_packages import absent_os_packages
from stoker.plan.refusals import toolchain_faults
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe, Source
from stoker.settings import Settings
from stoker.sources import verify
from stoker.sources.fetch import Fetcher

Severity = Literal["error", "warning"]

MAX_NAMED = 5


class Problem(Struct, frozen=True):
    severity: Severity
    kind: str
    cause: str
    file: str | None
    line: int | None
    hint: str | None


def problem(kind: str, error: StokerError, severity: Severity = "error") -> Problem:
    return Problem(severity, kind, error.cause, error.file, error.line, error.hint)


def check_recipes(names: Sequence[str], settings: Settings) -> list[Problem]:
    """Each recipe is planned alone, so that one's fault hides none of another's."""
    index = index_for(settings)
    problems: list[Problem] = []
    judged: set[str] = set()
    for name in names:
        try:
            for found in _check(load_named([name], index, settings)[0], index, settings, judged):
                problems.append(found)  # one by one, to keep those that come before an error
        except InputError as error:
            problems.append(problem("bad-input", error))
    index.save()
    return list(dict.fromkeys(problems))


def _check(recipe: Recipe, index: RecipeIndex, settings: Settings, judged: set[str]) -> Iterator[Problem]:
    if mismatch := name_mismatch(recipe):
        yield problem("file-name", mismatch)
    yield from (problem("recipe", StokerError(warning), "warning") for warning in recipe.warnings)
    yield from _missing_checksums(recipe)
    finder = finder_for([recipe], index, settings)
    steps = draft_plan(finder, settings).steps
    subjects = [spec for spec in steps if not spec.host and (spec.requested or spec.to_build)]
    missing = missing_errors(missing_in(subjects), finder)
    yield from (problem("missing-dependency", error) for error in missing)
    subjects = [spec for spec in subjects if spec.recipe.path not in judged]
    judged.update(spec.recipe.path for spec in subjects)
    yield from (problem("version-conflict", error) for error in version_conflicts(steps, subjects))
    for spec in subjects:
        yield from (problem("toolchain-option", error) for error in toolchain_faults(spec.recipe))
        yield from (problem("os-dependency", error) for error in absent_os_packages(spec.recipe))
        yield from _files(spec, steps, settings)
    # These depend on how the build is started, so they are no fault of the recipe.
    set_up = obstacles(Plan(steps), replace(settings, ignore_osdeps=True))  # those were told of above
    yield from (problem("set-up", error, "warning") for error in set_up)


def _missing_checksums(recipe: Recipe) -> Iterator[Problem]:
    hint = "add the SHA-256 (`sha256sum FILE`) to checksums"
    for part in recipe.parts:
        files = (*part.sources, *part.crates, *(patch.file for patch in part.patches))
        if unchecked := [source for source in files if not any(source.checksums)]:
            more = len(unchecked) - MAX_NAMED
            names = ", ".join(source.filename for source in unchecked[:MAX_NAMED])
            cause = f"no checksum for {names}" + (f" and {more} more" if more > 0 else "")
            line = (recipe.lines.get("checksums") if part is recipe.package else part.line) or _line(
                recipe, unchecked[0]
            )
            from_git = all(source.git for source in unchecked)  # not every clone packs to the same bytes
            yield Problem("warning" if from_git else "error", "missing-checksum", cause, recipe.path, line, hint)


def _files(spec: Spec, steps: Sequence[Spec], settings: Settings) -> Iterator[Problem]:
    recipe, fetcher = spec.recipe, Fetcher(settings)
    patches = {patch.file for part in recipe.parts for patch in part.patches}
    patches.update(patch.file for patch in recipe.post_install_patches)
    for source in files_needed(spec):
        # With alt_location, a file of the same name beside the recipe is another one.
        path = source.owner != recipe.name and source in patches and fetcher.locate(replace(source, recipe_dir=""))
        path = path or fetcher.locate(source)
        if path is None:
            if not source.urls:
                fetcher.expect(file for step in steps if step.to_build for file in files_needed(step))
            check = _absent_patch if source in patches else _absent_source
            yield from check(recipe, fetcher.with_urls(source), settings) if spec.to_build else ()
        elif (source in patches or spec.requested) and os.path.isfile(path) and (fault := verify.fault(path, source)):
            hint = "if the file was changed on purpose, update the recipe's checksum"
            yield Problem("error", "wrong-checksum", f"{path}: {fault}", recipe.path, _line(recipe, source), hint)


def _absent_patch(recipe: Recipe, patch: Source, settings: Settings) -> Iterator[Problem]:
    """A patch inherits the URLs of the sources, but one that is named after the package is seldom really there."""
    if patch.urls and not settings.offline and not patch.filename.endswith((".patch", ".diff")):
        return
    owners = tuple(f"{part.name}{separator}" for part in recipe.parts for separator in "-_")
    may_download = (
        patch.urls and not settings.offline and any(patch.checksums) and not patch.filename.startswith(owners)
    )
    cause = f"the patch {patch.filename} is neither beside the recipe nor among the sources"
    hint = "a build will try to download it" if may_download else f"put it in {patch.recipe_dir}"
    yield Problem(
        "warning" if may_download else "error", "missing-patch", cause, recipe.path, _line(recipe, patch), hint
    )


def _absent_source(recipe: Recipe, source: Source, settings: Settings) -> Iterator[Problem]:
    if settings.offline or not (source.urls or source.git or settings.mirrors or "://" in source.filename):
        why = "--offline forbids a download" if source.urls or source.git else "the recipe gives no URL for it"
        cause = f"{source.filename} is not among the sources, and {why}"
        hint = (source.instructions or "").strip() or f"put it in {next(iter(settings.sources), source.recipe_dir)}"
        yield Problem("error", "missing-source", cause, recipe.path, _line(recipe, source), hint)


def _line(recipe: Recipe, source: Source) -> int | None:
    for part in (*recipe.components, *recipe.extensions):
        if source in part.sources or any(source == patch.file for patch in part.patches):
            return part.line
    is_patch = any(source == patch.file for patch in recipe.package.patches)
    return recipe.lines.get("patches" if is_patch else "crates" if source in recipe.package.crates else "sources")
