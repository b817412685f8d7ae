"""Whether installed Python packages work: they import, their requirements are met, and they are what was asked for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from stoker.actions import Actions, Asking, Find, Note, Require, Run, RunTogether
from stoker.builders.base import Builder
from stoker.builders.helpers import as_list
from stoker.builders.python.interpreter import Interpreter, interpreter_for

PIP_ENVIRONMENT = {"PYTHONNOUSERSITE": "1", "PIP_REQUIRE_VIRTUALENV": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "true"}

_IMPORTS_PER_PROCESS = 16  # enough to spread the start of Python, few enough to use several cores
_METADATA = re.compile(r"(?P<name>[^-]+)-(?P<version>[^-]+?)(-py\d.*)?\.(dist-info|egg-info|egg)")


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def import_runs(python: Interpreter, parts: Sequence[Builder]) -> list[Run]:
    checks = [f"{part.name}={module}" for part in parts for module in part.load_names()]
    groups = (checks[start : start + _IMPORTS_PER_PROCESS] for start in range(0, len(checks), _IMPORTS_PER_PROCESS))
    return [Run(python.script("imports.py", *group), env=PIP_ENVIRONMENT) for group in groups]


def require_site_dir(package: Builder) -> Actions:
    """The default of `sanity_check_paths`, which only the interpreter can tell."""
    if not package.option("sanity_check_paths") or package.option("enhance_sanity_check"):
        python = yield from interpreter_for(package)
        yield Require(package.install_dir, dirs=(python.site_dirs,))


def check_packages(leader: Builder, parts: Sequence[Builder], imported: Sequence[Builder]) -> Actions:
    """All checks of one install. The `leader` is the builder whose options count for the whole."""
    python = yield from interpreter_for(leader)
    runs = import_runs(python, imported)
    pip_check = leader.option("sanity_pip_check")
    if pip_check:
        runs.insert(0, Run(f"{python.command} -m pip check", env={**PIP_ENVIRONMENT, "PIP_CONFIG_FILE": os.devnull}))
    if runs:
        yield RunTogether(tuple(runs))
    if pip_check and not leader.context.dry_run:
        installed = yield from installed_versions(python, leader.install_dir)
        _refuse_unversioned(leader, parts, installed)
        yield from _compare_with_recipe(leader, parts, installed)


def installed_versions(python: Interpreter, prefix: Path) -> Asking[dict[str, str]]:
    """By normal name. The names of the metadata folders tell, at a hundredth of the cost of `pip list`."""
    found = {}
    for folder in python.site_dirs:
        for path in (yield Find("*-*.*", prefix / folder)):
            if match := _METADATA.fullmatch(path.name):
                found[normal_name(match["name"])] = match["version"]
    return found


def _refuse_unversioned(leader: Builder, parts: Sequence[Builder], installed: dict[str, str]) -> None:
    allowed = {normal_name(name) for part in (leader, *parts) for name in as_list(part.option("unversioned_packages"))}
    allowed |= {normal_name(part.name) for part in parts if part.version == "0.0.0"}
    if names := sorted(name for name, version in installed.items() if version == "0.0.0" and name not in allowed):
        culprit = next((part for part in parts if normal_name(part.name) in names), leader)
        raise culprit.error(
            f"{', '.join(names)} installed as version 0.0.0",
            "name",
            hint="the tool that supplies the version, such as setuptools_scm, is missing or too old: "
            "add it to `builddependencies`; if the package has no version, list it in `unversioned_packages`",
        )


def _compare_with_recipe(leader: Builder, parts: Sequence[Builder], installed: dict[str, str]) -> Actions:
    """Many recipes call a package by another name than pip does, so this only fails where the recipe asks for it."""
    wanted = leader.option("sanity_check_pip_list")
    if wanted is False:
        return
    named = {normal_name(part.option("extension_name") or part.name) for part in parts}
    others = [version for name, version in installed.items() if name not in named]
    faults = []
    for part in parts:
        name = part.option("extension_name") or part.name
        version = installed.get(normal_name(name))
        renamed = any(_same_version(other, part.version) for other in others)  # as protobuf-python installs protobuf
        if version is None and part.part.sources and (wanted or not renamed):
            faults.append(f"no Python package named {name} was installed")
        elif version not in (None, "0.0.0") and not _same_version(str(version), part.version):
            faults.append(f"{name} installed as version {version}, but the recipe says {part.version}")
    if faults and wanted:
        raise leader.error("; ".join(faults), "sanity_check_pip_list", hint="correct the recipe's names and versions")
    for fault in faults:
        yield Note(fault, warning=True)


def _same_version(installed: str, wanted: str) -> bool:
    from packaging.version import InvalidVersion, Version

    try:
        return Version(Version(installed).public) == Version(Version(wanted).public)
    except InvalidVersion:
        return normal_name(installed) == normal_name(wanted)
