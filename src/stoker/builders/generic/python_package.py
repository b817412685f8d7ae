"""A Python package, installed with pip or its setup.py: by itself, as an extension or as a component."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stoker.actions import Actions, Asking, Link, MakeDir, Remove, Run, SetEnv, Write
from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.builders.helpers import words
from stoker.builders.language import LanguagePackage
from stoker.builders.network import holds_any
from stoker.builders.options import Options, Syntax
from stoker.builders.python.checks import check_packages, import_runs, require_site_dir
from stoker.builders.python.interpreter import Interpreter, interpreter_for, known_interpreter
from stoker.builders.python.uses_python import UsesPython
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

_DOWNLOAD = re.compile(r"^\s*Downloading (\S+)", re.MULTILINE)
PIP = Syntax("-C", "-C|--config-settings=", "true", "false")
_COMPLETIONS = {
    "bash": "share/bash-completion/completions/{}",
    "fish": "share/fish/vendor_completions.d/{}.fish",
    "zsh": "share/zsh/site-functions/_{}",
}


class PythonPackage(UsesPython, LanguagePackage):
    def __init__(self, context: BuildContext, part: Part, parent: Builder | None = None) -> None:
        super().__init__(context, part, parent)
        if any(re.search(r"(?<!-any)\.whl$", source.filename) for source in part.sources):
            self.prebuilt = True

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        """ReFrame keeps what it needs in a folder of its own, which a script fills."""
        given = recipe.package.parameters | part.parameters
        expected = part.name.lower() == "reframe" or given.get("download_dep_fail") is False
        runs_script = expected and holds_any(str(given.get("preinstallopts")), ["bootstrap.sh"])
        own = {"bootstrap.sh": "Python packages"} if runs_script else {}
        return {**super().downloads(recipe, part, settings), **own}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        given = recipe.package.parameters | part.parameters
        installer = "pip install" if given.get("use_pip") is not False else "setup.py"
        own = [installer] if _lets_pip_download(given.get, is_extension=part is not recipe.package) else []
        return (*super().online_commands(recipe, part, settings), *own)

    @property
    def python(self) -> Interpreter:
        """Known from `prepare` on."""
        python = known_interpreter(self)
        assert python is not None
        return python

    def must_lead(self) -> bool:
        """In Python itself and in a plain Bundle, it is the first to ask the interpreter about itself."""
        return known_interpreter(self) is None

    def unpack(self) -> Actions:
        if not self._installs_from_file():
            yield from super().unpack()

    def _installs_from_file(self) -> bool:
        if not self.part.sources:
            return False
        is_wheel = self.part.sources[0].filename.endswith(".whl")
        return is_wheel if self.unpack_sources is None else not self.unpack_sources

    def prepare(self) -> Actions:
        yield from super().prepare()
        values: dict[str, str | None] = {}
        if not self.may_download():
            values["PIP_CONFIG_FILE"] = os.devnull  # the host's constraints and `user = true` are not for this install
        compiler = self.env.get("CC")
        if compiler and self.check_ldshared is not False and self._links_with_another(compiler):
            values["LDSHARED"] = f"{compiler} -shared"
        if python := self.dependency("Python"):  # or a CMake that the build runs would prefer a newer one of the host
            values[f"Python{self.python.version[0]}_ROOT_DIR"] = str(python.root)
        if self.dependency("CMake"):
            headers = self.env.get("CPATH") or self.env.get("C_INCLUDE_PATH")
            paths = {"CMAKE_INCLUDE_PATH": headers, "CMAKE_LIBRARY_PATH": self.env.get("LIBRARY_PATH")}
            values |= {name: path for name, path in paths.items() if path}
        if values:
            yield SetEnv(values)

    def _links_with_another(self, compiler: str) -> bool:
        linker = self.python.link_command.partition(" ")[0]
        return bool(linker) and not linker.endswith(compiler)

    def build(self) -> Actions:
        command = self.buildcmd
        if not self.use_pip:
            command = words(self.python.command, "setup.py", command or "build")
        if command and not self.dummy_package:
            yield from self.run_checked(self.before_step("build"), command, self.step_options("build"))

    def test(self) -> Actions:
        if not ((command := self.option("runtest")) and isinstance(command, str)):
            return
        env = {}
        if self.testinstall:
            yield from self.install_into(self.test_prefix)
            env = self.search_first(self.test_prefix)
        yield from self.run_tests(words(self.before_step("test"), command, self.step_options("test")), env)
        if env:
            yield Remove(self.test_prefix)

    @property
    def test_prefix(self) -> Path:
        return self.context.scratch_dir / "test-install"

    def run_tests(self, command: str, env: dict[str, str]) -> Actions:
        yield self.run(self.limit_stack(), command, env=env, tests=True)

    def install(self) -> Actions:
        if self.dummy_package:
            name = re.sub(r"[-_.]+", "_", self.name)
            metadata = self.install_dir / self.python.site_dirs[0] / f"{name}-{self.version}.dist-info/METADATA"
            yield Write(metadata, f"Metadata-Version: 2.1\nName: {self.name}\nVersion: {self.version}\n")
        else:
            yield from self.install_into(self.install_dir)

    def install_into(self, prefix: Path) -> Actions:
        for folder in self.python.site_dirs:
            yield MakeDir(prefix / folder)
        detours = self._debian_detours(prefix)
        yield from detours
        command = self.install_command(prefix)
        yield from self.run_checked(self.before_step("install"), command, env=self.search_first(prefix))
        yield from (Remove(link.path) for link in detours)

    def _debian_detours(self, prefix: Path) -> list[Link]:
        """Links that lead Debian's local/lib/pythonX/dist-packages to where every other Python installs."""
        if not self.python.local_scheme:
            return []
        site = prefix / self.python.site_dirs[0]
        return [Link(prefix / "local", "."), Link(site.with_name("dist-packages"), site.name)]

    def search_first(self, prefix: Path) -> dict[str, str]:
        first = {"PYTHONPATH": [prefix / folder for folder in self.python.site_dirs], "PATH": [prefix / "bin"]}
        return {
            name: ":".join(dict.fromkeys(filter(None, [*map(str, folders), *self.env.get(name, "").split(":")])))
            for name, folders in first.items()
        }

    def install_command(self, prefix: Path) -> str:
        options = words(shlex.quote(f"--prefix={prefix}"), self.step_options("install", self.install_options(), PIP))
        if self.use_pip or self.use_pip_editable:
            return words(self.python.command, "-m pip install", options, *self._pip_options(), self._location())
        target = self.install_target
        egg = ["--no-deps", self.zipped_egg and "--zip-ok", self._location()]
        return words(self.python.command, "setup.py", target, options, *(egg if target == "easy_install" else ()))

    def install_options(self) -> Options | list[str]:
        """What follows the recipe's `installopts`. A variable is a setting of the build backend."""
        return []

    def _pip_options(self) -> list[str]:
        flags = {
            "--verbose": self.pip_verbose,
            "--no-deps": not self.use_pip_for_deps,
            "--ignore-installed": self.pip_ignore_installed,
            "--egg": self.zipped_egg,
            "--no-index": not self.may_download() if self.pip_no_index is None else self.pip_no_index,
            "--no-build-isolation": self.pip_no_build_isolation,
            "--editable": self.use_pip_editable,
            "--requirement": self.use_pip_requirement,
        }
        return [flag for flag, wanted in flags.items() if wanted]

    def _location(self) -> str:
        location = self.install_src
        if not location and self._installs_from_file():
            location = shlex.quote(str(self.context.files[self.part.sources[0]]))
        extras = self.use_pip_extras
        return f"{location or '.'}[{extras}]" if extras else location or "."

    def may_download(self) -> bool:
        return _lets_pip_download(self.option, is_extension=self.is_extension)

    def run_checked(self, *command: object, **details: Any) -> Actions:
        """Run a step that could fetch packages behind the recipe's back, and fail if it did."""
        pool = "ninja" if self.dependency("Ninja") else ""
        done = yield self.run(self.limit_stack(), *command, pool=pool, **details)
        if not self.may_download() and (files := _DOWNLOAD.findall(done.output)):
            packages = [name for file in files if re.search(r"\.(whl|egg|tar\.gz|zip)(#|$)", name := Path(file).name)]
            if packages:
                cause = f"{self.name} downloaded what the recipe does not list: {', '.join(packages)}"
                raise self.error(cause, "name", hint="add each as an extension or a dependency")

    def limit_stack(self) -> str:
        """With an unlimited stack, threads get small ones, and some test suites overflow them."""
        limit = self.ulimit or (self.python.unlimited_stack and 8192)
        return f"ulimit -s {limit} &&" if limit else ""

    def post_install(self) -> Actions:
        yield from super().post_install()
        for program in self.click_autocomplete_bins:
            variable = f"_{re.sub(r'[-.]', '_', program).upper()}_COMPLETE"
            for shell, pattern in _COMPLETIONS.items():
                file = self.install_dir / pattern.format(program)
                yield MakeDir(file.parent)
                command = f"{shlex.quote(program)} > {shlex.quote(str(file))}"
                yield self.run(f"{variable}={shell}_source", command, env=self.search_first(self.install_dir))

    def listed_name(self) -> str:
        """Python's own kinds of package list their extensions nearly as pip does: dots stay."""
        name = super().listed_name()
        in_python = self.parent and (isinstance(self.parent, UsesPython) or self.parent.name == "Python")
        return re.sub(r"[-_]+", "-", name).lower() if in_python else name

    def load_names(self) -> list[str]:
        given = {**(self.part.parameters.get("options") or {}), **self.part.parameters}
        if "modulename" in given or "load_name" in given:
            return super().load_names()
        return [] if self.dummy_package else [self.name.lower().replace("-", "_")]

    def has_own_filter(self) -> bool:
        return self.is_extension and any(self.written("exts_filter"))

    def load_checks(self) -> list[Run]:
        """Unless the recipe has a command of its own, `sanity` imports all extensions together."""
        return super().load_checks() if self.has_own_filter() else []

    def presence_checks(self) -> Asking[list[Run]]:
        return self.load_checks() if self.has_own_filter() else import_runs((yield from interpreter_for(self)), [self])

    def sanity(self) -> Actions:
        yield from super().sanity()
        if self.parent is None:
            yield from require_site_dir(self)
        parts = [self] if self.is_component else python_parts(self.parent or self)
        if self is parts[0]:
            leader = self.parent if isinstance(self.parent, UsesPython) else self
            yield from check_packages(leader, parts, [part for part in parts if not part.has_own_filter()])


def _lets_pip_download(option: Callable[[str], Any], *, is_extension: bool) -> bool:
    if is_extension and option("exts_download_dep_fail"):
        return False
    if (forbidden := option("download_dep_fail")) is not None:
        return not forbidden
    return bool(option("use_pip_for_deps") or option("use_pip_requirement"))


def python_parts(package: Builder) -> list[PythonPackage]:
    return [part for part in (package, *package.extensions) if isinstance(part, PythonPackage)]
