"""The Python that a recipe builds for, and the packages that its dependencies already give it."""

import os
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from packaging.markers import default_environment
from packaging.requirements import Requirement
from packaging.tags import Tag, compatible_tags, cpython_tags, platform_tags
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from stoker.builders.host.python_tools import waves_for
from stoker.errors import InputError
from stoker.plan.model import Spec
from stoker.recipe.easyblocks import is_a
from stoker.recipe.model import Part, Recipe

_PYPI_NAMES = {"pytorch": "torch", "beautifulsoup": "beautifulsoup4"}


class Provided(Struct, frozen=True):
    version: Version
    module: str


class Target:
    def __init__(self, steps: Sequence[Spec], install_dir: Callable[[str], Path]) -> None:
        """`steps` is a plan of one recipe."""
        self._specs = {spec.module: spec for spec in steps}
        self._install_dir = install_dir
        self.spec = next(spec for spec in steps if spec.requested)
        at_run_time = self._loaded([need.module for need in self.spec.needs if not need.build_only])
        while_building = self._loaded([need.module for need in self.spec.needs])
        self.provided = self._packages_of(at_run_time)
        self.python = self._python_among([self.spec, *while_building])
        self.listed = {name: version for part in self.spec.recipe.extensions for name, version in _as_package(part)}
        own = {name: Provided(version, self.spec.module) for name, version in self.listed.items()}
        self.build_tools = self._packages_of(while_building) | own

    def _loaded(self, modules: list[str]) -> list[Spec]:
        """In the order of loading: what comes later is found first."""
        found: dict[str, Spec] = {}

        def load(module: str) -> None:
            if module not in found and (spec := self._specs.get(module)):
                for need in spec.needs:
                    if not need.build_only:
                        load(need.module)
                found[module] = spec

        for module in modules:
            load(module)
        return list(found.values())

    def _packages_of(self, specs: list[Spec]) -> dict[str, Provided]:
        """An install tells the truth; of one that is yet to be built, there is only its recipe's word."""
        found: dict[str, Provided] = {}
        for spec in specs:
            packages = list(_installed(self._install_dir(spec.module))) or promised_by(spec.recipe)
            if spec.host and spec.recipe.name == "Python" and not self._install_dir(spec.module).exists():
                waves = waves_for(spec.recipe, spec.host.version)
                packages = [each for wave in waves for part in wave.values() for each in _as_package(part)]
            found |= {name: Provided(version, spec.module) for name, version in packages}
        return found

    def _python_among(self, specs: list[Spec]) -> Version:
        for spec in specs:
            if spec.recipe.name == "Python":
                return Version(spec.host.version if spec.host else spec.recipe.version)
        hint = "add Python to `dependencies`, and leave it out of --filter-deps"
        raise InputError("this recipe does not depend on Python", file=self.spec.recipe.path, hint=hint)

    @cached_property
    def tags(self) -> frozenset[Tag]:
        """Of the wheels that this Python could install on a machine like this one."""
        version, platforms = self.python.release[:2], list(platform_tags())
        name = "cp{}{}".format(*version)
        abi = name + "m" * (version < (3, 8))
        return frozenset((*cpython_tags(version, [abi], platforms), *compatible_tags(version, name, platforms)))

    def needs(self, requirement: Requirement, extra: str = "") -> bool:
        """Whether a requirement holds here."""
        environment = {name: str(value) for name, value in default_environment().items()} | {
            "python_version": "{}.{}".format(*self.python.release),
            "python_full_version": str(self.python),
            "implementation_version": str(self.python),
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "platform_release": re.split(r"[^\d.]", platform.release())[0].rstrip(".") or "0",
            "extra": extra,
        }
        return requirement.marker is None or requirement.marker.evaluate(environment)


def _installed(root: Path) -> Iterator[tuple[str, Version]]:
    for path in root.glob("lib*/python*/site-packages/*-*.*-info"):
        name, version, *_ = os.path.splitext(path.name)[0].split("-")
        yield from _named(name, version)


def promised_by(recipe: Recipe) -> list[tuple[str, Version]]:
    package = recipe.package
    found: list[tuple[str, Version]] = []
    for part in recipe.parts:
        if is_a(part.easyblock, "PythonPackage") or (part is package and _mentions_python_files(package)):
            found += _as_package(part)
    return found


def _mentions_python_files(package: Part) -> bool:
    is_bundle = is_a(package.easyblock, "Bundle") or package.name == "Python"
    told = (package.parameters.get(name) for name in ("sanity_check_paths", "modextrapaths"))
    return not is_bundle and any("site-packages" in str(value) for value in told)


def _as_package(part: Part) -> Iterator[tuple[str, Version]]:
    """A recipe may be named otherwise than its package: protobuf-python installs protobuf."""
    name = canonicalize_name(part.name)
    given = part.parameters.get("extension_name")
    others = [_PYPI_NAMES.get(name, name), name.removesuffix("-python"), given if isinstance(given, str) else name]
    for each in dict.fromkeys([name, *others]):
        yield from _named(each, part.version)


def _named(name: str, version: str) -> Iterator[tuple[str, Version]]:
    try:
        yield canonicalize_name(name), Version(version)
    except InvalidVersion:
        return
