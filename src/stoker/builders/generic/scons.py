"""scons && scons install."""

from stoker.actions import CORES, Actions
from stoker.builders.base import Builder
from stoker.builders.helpers import quoted
from stoker.builders.options import Options
from stoker.builders.parameters import Parameter


class SCons(Builder):
    prefix_arg = Parameter[str]("PREFIX=")

    @property
    def _prefix(self) -> str:
        return self.prefix_arg + quoted(self.install_dir)

    def build_options(self) -> Options | list[str]:
        """What follows the recipe's `buildopts`."""
        return []

    def build(self) -> Actions:
        jobs = self.core_limit() != 1 and f"-j {CORES}"
        options = self.step_options("build", self.build_options())
        yield self.run(self.before_step("build"), "scons", jobs, options, self._prefix)

    def test(self) -> Actions:
        if (target := self.option("runtest")) and isinstance(target, str):
            yield self.run_step("test", "scons", target, tests=True)

    def install(self) -> Actions:
        yield self.run_step("install", "scons", self._prefix, "install")
