"""The host's Python as a stand-in: a virtual environment that holds the build tools that the recipe pins.

A distribution's Python may come without pip and ensurepip, so the tools start from their own sources.
"""

import os
import re
import shlex
import tomllib
from pathlib import Path

from msgspec.structs import replace

from stoker.builders import (
    Actions,
    ApplyPatch,
    Asking,
    Copy,
    Link,
    MakeDir,
    Note,
    Part,
    Read,
    Recipe,
    Remove,
    Run,
    RunTogether,
    SanityPaths,
    SetEnv,
    Source,
    StokerError,
    Unpack,
    Write,
    exists,
)
from stoker.builders.host.python_tools import TOOLS, waves_for
from stoker.builders.host.stand_in import StandIn
from stoker.builders.python.checks import PIP_ENVIRONMENT, installed_versions, normal_name
from stoker.builders.python.interpreter import SCRIPTS, Interpreter, ask_interpreter, release_of

_BOOTSTRAP = {"setuptools": "", "flit-core": "", "wheel": "src", "pip": "src"}  # where each can be imported from
_SETUP_OPTIONS = {"cython": "--no-cython-compile"}  # which takes minutes
_PROGRAMS = {"2to3": "lib2to3", "pydoc3": "pydoc"}  # a virtual environment lacks them
_PLAIN_BACKEND = "setuptools.build_meta:__legacy__"


class HostPython(StandIn):
    python: Interpreter
    folders: dict[str, Path]  # each tool's unpacked source

    @classmethod
    def extra_sources(cls, recipe: Recipe, part: Part) -> tuple[Source, ...]:
        tools = [tool for wave in waves_for(recipe, part.version) for tool in wave.values()]
        return tuple(file for tool in tools for file in (tool.sources[0], *(patch.file for patch in tool.patches)))

    def configure(self) -> Actions:
        host = yield from ask_interpreter(self.host.path, self.host.version)
        if host is None:
            raise self.error(f"{self.host.path} does not run in a clean environment")
        if not (yield from exists(Path(host.include, "Python.h"), guess=True)):
            hint = (
                f"install its headers: `apt-get install python{host.short_version}-dev`, or `dnf install python3-devel`"
            )
            raise self.error(f"{self.host.path} can't build compiled packages: no {host.include}/Python.h", hint=hint)
        self.python = host

    def install(self) -> Actions:
        yield SetEnv({**PIP_ENVIRONMENT, "PIP_CONFIG_FILE": os.devnull, "CFLAGS": "-O1 -g0"})
        yield from self._make_environment()
        waves = waves_for(self.recipe, self.host.version)
        self.folders = {}
        for wave in waves:
            yield from self._unpack(wave)
        pending = {name: self._importable(name, wave[name]) for wave in waves for name in wave if name in _BOOTSTRAP}
        for number, wave in enumerate(waves):
            yield Note(f"installing {', '.join(wave)}" if len(wave) < 7 else f"installing {len(wave)} packages")
            env = {"PYTHONPATH": ":".join(map(str, pending.values()))} if pending else {}
            yield from self._install_wave(wave, self.build_dir / f"wheels-{number}", env)
            pending = {name: folder for name, folder in pending.items() if name not in wave}
        yield from self._drop_incomplete()
        yield from self._name_the_absent()

    def _importable(self, name: str, part: Part) -> Path:
        return self.folders[name] / _BOOTSTRAP[name] if name in self.folders else self.context.files[part.sources[0]]

    def _make_environment(self) -> Actions:
        host, root = self.python, self.install_dir
        yield Run(f"{host.command} -m venv --without-pip {shlex.quote(str(root))}")
        self.python = replace(host, executable=str(root / "bin/python"))
        site = root / host.site_dirs[0]
        yield Copy(SCRIPTS / "prefixes.py", site / "_eb_python_prefixes.py")  # Debian has a sitecustomize of its own
        yield Write(site / "eb-python-prefixes.pth", "import _eb_python_prefixes\n")
        # Recipes look for the headers, the library and python3-config below $EBROOTPYTHON.
        headers = root / "include" / Path(host.include).name
        yield MakeDir(headers.parent)
        yield Remove(headers)
        yield Link(headers, host.include or "/usr/include")
        if ".so" in host.library and (yield from exists(Path(host.library), "file")):
            name = Path(host.library).name
            for link in dict.fromkeys((name, name.partition(".so")[0] + ".so")):
                yield Link(root / "lib" / link, host.library)
        for program, module in _PROGRAMS.items():
            yield Write(root / "bin" / program, f'#!/bin/sh\nexec {self.python.command} -m {module} "$@"\n', True)
        config = Path(os.path.realpath(host.executable)).with_name(f"python{host.short_version}-config")
        if (yield from exists(config, "file")):
            for link in ("python-config", "python3-config", config.name):
                yield Link(root / "bin" / link, str(config))

    def _unpack(self, wave: dict[str, Part]) -> Actions:
        for name, part in wave.items():
            if part.sources[0].filename.endswith(".whl"):
                continue
            folder = self.folders[name] = yield Unpack(part.sources[0], self.build_dir / name)
            for patch in part.patches:
                yield ApplyPatch(patch, folder)
            oldest = re.search(r"(?m)^Requires-Python:.*>= *([\d.]+)", (yield Read(folder / "PKG-INFO")) or "")
            if name in TOOLS and oldest and self.python.version < release_of(oldest[1]):
                cause = f"{part.name} {part.version} needs Python {oldest[1]}, and the host's is {self.host.version}"
                raise self.error(cause, hint="put a newer python3 first on PATH, or leave Python out of --use-host")

    def _install_wave(self, wave: dict[str, Part], wheels: Path, env: dict[str, str]) -> Actions:
        yield MakeDir(wheels)
        runs = []
        for name, part in wave.items():
            if name in self.folders:
                backend = yield from _backend(self.folders[name])
                command = self.python.script("make_wheel.py", wheels, _SETUP_OPTIONS.get(name, ""), *backend)
                runs.append(Run(command, self.folders[name], env, check=name in TOOLS))
            else:
                yield Copy(self.context.files[part.sources[0]], wheels / part.sources[0].filename)
        results = yield RunTogether(tuple(runs))
        if len(runs) < len(wave) or any(result.exit_code == 0 for result in results):
            options = "--no-deps --no-index --ignore-installed --no-warn-script-location"
            yield Run(f"{self.python.command} -m pip install {options} {shlex.quote(str(wheels))}/*.whl", env=env)

    def _drop_incomplete(self) -> Actions:
        """A library whose requirement did not build would fail the `pip check` of every package on this Python."""
        while True:
            done = yield Run(f"{self.python.command} -m pip check", check=False)
            broken = {
                normal_name(name) for name in re.findall(r"(?m)^(\S+) \S+ (?:requires|has requirement) ", done.output)
            }
            if done.exit_code == 0:
                return
            if not broken or broken & TOOLS:
                raise self.error(f"the build tools don't fit the host's Python: {done.output.strip()}")
            yield Run(f"{self.python.command} -m pip uninstall --yes {shlex.join(sorted(broken))}")

    def _name_the_absent(self) -> Actions:
        if self.context.dry_run:
            return
        installed = yield from installed_versions(self.python, self.install_dir)
        if unversioned := [name for name, version in installed.items() if version == "0.0.0"]:
            raise self.error(f"{', '.join(unversioned)} installed as version 0.0.0")
        parts = self.recipe.extensions
        if absent := [f"{part.name}=={part.version}" for part in parts if normal_name(part.name) not in installed]:
            yield Write(self.install_dir / "left-out.txt", "\n".join(absent) + "\n", quiet=True)
            where = self.install_dir / "left-out.txt"
            advice = f"add one that a recipe needs with `{self.python.command} -m pip install`"
            yield Note(
                f"the stand-in lacks {len(absent)} of the recipe's extensions, listed in {where}; {advice}", True
            )

    def sanity_paths(self) -> SanityPaths:
        return ["bin/python", "bin/python3", "bin/pip"], []

    def sanity_commands(self) -> list[str]:
        return [f"python -c 'import {name}'" for name in ("pip", "setuptools", "wheel")]


def _backend(folder: Path) -> Asking[list[str]]:
    """A project's build backend, then the folders that it is imported from."""
    file = folder / "pyproject.toml"
    try:
        system = tomllib.loads((yield Read(file)) or "").get("build-system", {})
    except tomllib.TOMLDecodeError as error:
        raise StokerError(f"not valid TOML: {error}", file=file) from error
    return [system.get("build-backend", _PLAIN_BACKEND), *system.get("backend-path", ())]
