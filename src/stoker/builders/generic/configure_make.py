"""./configure && make && make install."""

import re
import shlex
from collections.abc import Mapping
from typing import Any, Literal, final

from stoker.actions import CORES, Actions, Asking, Note, Probe, Run
from stoker.builders.base import Builder
from stoker.builders.helpers import words
from stoker.builders.network import holds_any
from stoker.builders.options import CONFIGURE, Options
from stoker.builders.parameters import Parameter
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

# Some tar programs fail automake's test for long names in a way that hangs or stops configure.
_TAR_SETTINGS = (
    """am__tar='tar chf - "$$tardir"' am__untar='tar xf -' am_cv_prog_tar_ustar='easybuild_avoid_ustar_testing'"""
)

_ENDS_IN_MAKE = re.compile(r"(^|[\s/])g?make$")
_MAY_RUN_MAKE = re.compile(r"\bg?make\b|\.sh\b|--build\b|(^|[&;|(]) *\.\.?/(?!configure\b)")


class ConfigureMake(Builder):
    """A package's builder adds options as a mapping, which gives way to the recipe's, or as a list of words."""

    build_cmd = Parameter[str]("make")
    build_cmd_targets = Parameter[list[str]]([])
    build_type = Parameter[str | None](None)  # None: guessed where that is needed
    configure_cmd = Parameter[str]("./configure")
    configure_cmd_prefix = Parameter[str]("")
    configure_without_installdir = Parameter[bool](False)
    host_type = Parameter[str | None](None)
    install_cmd = Parameter[str]("make install")
    prefix_opt = Parameter[str]("")
    tar_config_opts = Parameter[bool](False)
    test_cmd = Parameter[str]("")
    unrecognized_configure_options = Parameter[Literal["error", "warn", "ignore"]]("error")

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        """The recipes of Rust before 1.70 have no builder of their own."""
        is_rust = holds_any(str(part.parameters.get("build_cmd", cls.parameters.get("build_cmd"))), ["x.py"])
        return {"x.py": "the earlier Rust that compiles this one"} if is_rust else {}

    def configure_options(self) -> Options | list[str]:
        """What follows the recipe's `configopts`."""
        return []

    def build_options(self) -> Options | list[str]:
        """What follows the recipe's `buildopts`."""
        return []

    def install_options(self) -> Options | list[str]:
        """What follows the recipe's `installopts`."""
        return []

    def configure(self) -> Actions:
        options = self.step_options("config", self.configure_options(), CONFIGURE, self.configure_cmd)
        yield from self.run_configure(options)

    @final
    def run_configure(self, options: str) -> Actions:
        script = self.configure_cmd_prefix + (self.configure_cmd or "./configure")
        prefix = (self.prefix_opt or "--prefix=") + shlex.quote(str(self.install_dir))
        done = yield self.run(
            self.before_step("config"),
            self.tar_config_opts and _TAR_SETTINGS,
            script,
            not self.configure_without_installdir and prefix,
            *(yield from self._system_types(script)),
            options,
        )
        yield from self._refuse_unknown_options(done.output)

    def build(self) -> Actions:
        for target in self.build_cmd_targets or [self.default_target()]:
            options = self.step_options("build", self.build_options(), command=words(self.build_cmd, target))
            yield self.make_in_parallel(self.before_step("build"), self.build_cmd or "make", target, options)

    def default_target(self) -> str:
        """What make builds where the recipe has no `build_cmd_targets`."""
        return ""

    def test(self) -> Actions:
        target, command = self.option("runtest"), self.test_cmd or "make"
        if target or command != "make":
            yield self.run_step("test", command, isinstance(target, str) and target, tests=True)

    def install(self) -> Actions:
        yield self.run_step("install", self.install_cmd or "make install", options=self.install_options())

    def make_in_parallel(self, before: str, command: str, target: str = "", after: str = "", **details: Any) -> Run:
        """The pool reaches every make in a command, so where the recipe adds serial ones, this one gets a -j."""
        if self.core_limit() == 1:
            return self.run(before, command, target, after, **details)
        others = words(before, _ENDS_IN_MAKE.sub("", command.strip()), after)
        if _ENDS_IN_MAKE.search(command.strip()) and not _MAY_RUN_MAKE.search(others):
            return self.run(before, command, target, after, pool="make", **details)
        return self.run(before, command, target, f"-j {CORES}", after, **details)

    def _system_types(self, script: str) -> Asking[list[str]]:
        """--build and --host, where the recipe names them or the package's config.guess doesn't know this machine."""
        types = {"--build": self.build_type, "--host": self.host_type}
        if not any(types.values()) and self.arch == "x86_64":
            return []
        is_autoconf = f"grep -q 'Generated by GNU Autoconf' {shlex.quote(script)}"
        if (yield Probe(is_autoconf, placeholder="")) is None:
            return []
        guess = None
        if None in types.values():
            own_is_too_old = 'for f in config.guess */config.guess; do [ -f "$f" ] && ! sh "$f" && exit; done; false'
            newer = "sh /usr/share/misc/config.guess || ${CC:-cc} -dumpmachine"
            guess = yield Probe(f"({own_is_too_old}) >/dev/null && {{ {newer}; }}", placeholder=None)
        chosen = {name: guess if value is None else value for name, value in types.items()}
        return [f"{name}={value}" for name, value in chosen.items() if value]

    def _refuse_unknown_options(self, output: str) -> Actions:
        policy = self.unrecognized_configure_options
        found = re.search(r"^configure: WARNING: unrecognized options: (.*)", output, re.MULTILINE)
        if found and policy != "ignore":
            cause = f"configure does not know the options {found[1]}"
            if policy == "error":
                hint = "correct configopts, or set unrecognized_configure_options = 'warn'"
                raise self.error(cause, "configopts", hint)
            yield Note(cause, warning=True)
