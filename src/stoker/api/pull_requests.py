"""Turn `--from-pr` and its kin into what the rest knows: paths of recipes, folders to search, and easyblocks."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stoker.errors import Fault, InputError
from stoker.report.console import remark, warn
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.sources.github.changes import Changes, PulledChange

_EASYBLOCKS = "easybuild-easyblocks"
_repositories: dict[tuple[object, ...], "Changes"] = {}


def with_pulled(names: Sequence[str], settings: Settings) -> tuple[list[str], Settings]:
    """Without names, all recipes that were added or modified are meant."""
    if not settings.pulls:
        return list(names), settings
    if settings.from_pr and settings.from_commit:
        raise InputError("--from-pr does not go with --from-commit")
    recipes = _pulled(settings, settings.pr_target_repo, settings.from_pr, settings.from_commit)
    named = _named(names, recipes)
    numbers, commit = settings.include_easyblocks_from_pr, settings.include_easyblocks_from_commit
    return named, replace(
        settings,
        recipes=tuple(dict.fromkeys([*settings.recipes, *map(_recipe_folder, recipes)])),
        include_easyblocks=_easyblocks(settings.include_easyblocks, _pulled(settings, _EASYBLOCKS, numbers, commit)),
        from_pr=(),
        from_commit="",
        include_easyblocks_from_pr=(),
        include_easyblocks_from_commit="",
    )


def at_least_one(names: Sequence[str], settings: Settings) -> tuple[list[str], Settings]:
    if not (names or settings.pulls_recipes):
        raise InputError("name at least one RECIPE, or give --from-pr or --from-commit")
    return with_pulled(names, settings)


def refuse_pulls(settings: Settings) -> None:
    """A variable or a config file may set them for a command that has not called `with_pulled`."""
    if settings.pulls:
        cause = "this command takes no recipes or easyblocks from a pull request or a commit, but one is set"
        raise InputError(cause, hint="`stoker config` shows where")


def _pulled(settings: Settings, repository: str, numbers: Sequence[int], commit: str) -> list["PulledChange"]:
    from stoker.sources.github.changes import Changes

    key = (settings.github_api, settings.pr_target_account, repository, settings.offline, settings.index_dir)
    if key not in _repositories:
        _repositories[key] = Changes(settings, repository, remark)
    changes = _repositories[key]
    return [*map(changes.of_pull_request, numbers), *([changes.of_commit(commit)] if commit else [])]


def _recipe_folder(change: "PulledChange") -> Path:
    return usual if (usual := change.top / "easybuild/easyconfigs").is_dir() else change.top


def _named(names: Sequence[str], changes: Sequence["PulledChange"]) -> list[str]:
    """Of two changes to one file name, the later counts."""
    changed = [
        (file, change)
        for change in changes
        for file in change.files
        if file.suffix == ".eb" and not file.is_relative_to(change.top / "test")
    ]
    if changes and not (names or changed):
        cause = f"no recipe is added or modified by {' or '.join(change.title for change in changes)}"
        raise InputError(cause, hint="name the recipes to build", fault=Fault.NO_RECIPE)
    by_name = {file.name: (file, change) for file, change in changed}

    def path_of(name: str) -> str:
        file_name = name.removesuffix(".eb") + ".eb"
        if not name.endswith(".eb") and name.count("/") == 1:  # a module
            file_name = file_name.replace("/", "-")
        return str(_present(*by_name[file_name])) if file_name in by_name and not os.path.isdir(name) else name

    return list(map(path_of, names)) or [str(_present(*each)) for each in by_name.values()]


def _present(file: Path, change: "PulledChange") -> Path:
    if not file.is_file():
        cause = f"{file.relative_to(change.top)} of {change.title} has since been moved or removed"
        raise InputError(cause, hint="take it from a commit, which never changes", fault=Fault.NO_RECIPE)
    return file


def _easyblocks(patterns: tuple[str, ...], changes: Sequence["PulledChange"]) -> tuple[str, ...]:
    """A pulled easyblock takes the place of the site's file of the same name."""
    pulled: dict[str, Path] = {}
    for change in changes:
        below = [file for file in change.files if file.is_relative_to(change.top / "easybuild/easyblocks")]
        files = [_present(file, change) for file in below if file.suffix == ".py" and file.stem != "__init__"]
        if not files:
            warn(f"no easyblock is added or modified by {change.title}")
        pulled |= {file.name: file for file in files}
    kept: list[str] = []
    for pattern in patterns:
        own = sorted(glob.glob(pattern, recursive=True))
        others = [file for file in own if os.path.basename(file) not in pulled]
        for file in sorted(set(own) - set(others)):
            warn(f"{pulled[os.path.basename(file)]} is used in place of {file}")
        kept += [pattern] if others == own else map(glob.escape, others)
    return (*kept, *(glob.escape(str(file)) for file in pulled.values()))
