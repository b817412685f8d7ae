"""meson setup && ninja && ninja install."""

import shlex

from stoker.actions import CORES, Actions, Run
from stoker.builders.base import Builder
from stoker.builders.helpers import enter_folder, words
from stoker.builders.options import MESON, Options
from stoker.builders.parameters import Parameter

_OPTIMIZATION = {"noopt": 0, "lowopt": 1, "opt": 3}


class NinjaSteps(Builder):
    """Building and installing, whatever wrote build.ninja."""

    build_cmd = Parameter[str]("ninja")
    install_cmd = Parameter[str]("ninja")

    def build_options(self) -> Options | list[str]:
        """What follows the recipe's `buildopts`."""
        return []

    def install_options(self) -> Options | list[str]:
        """What follows the recipe's `installopts`."""
        return []

    def build(self) -> Actions:
        yield self.ninja(
            self.before_step("build"), self.build_cmd, "-v", self.step_options("build", self.build_options())
        )

    def install(self) -> Actions:
        after = words(self.step_options("install", self.install_options()), "install")
        yield self.ninja(self.before_step("install"), self.install_cmd, "", after)

    def ninja(self, before: str, command: str, flags: str, after: str) -> Run:
        serial, command = self.core_limit() == 1, command or "ninja"
        if command == "ninja" and not serial:
            return self.run(before, command, flags, after, pool="ninja")
        return self.run(before, command, flags, f"-j {1 if serial else CORES}", after)


class MesonNinja(NinjaSteps):
    build_type = Parameter[str]("")
    configure_cmd = Parameter[str]("meson")
    meson_dir = Parameter[str]("", name="build_dir")  # the folder of meson.build, despite its name
    ndebug = Parameter[bool](True)
    separate_build_dir = Parameter[bool | str](True)

    def definitions(self) -> Options:
        """The package's own options. They overrule the usual ones, and give way to `configopts`."""
        return {}

    def configure(self) -> Actions:
        if self.separate_build_dir:
            self.work_dir = self.build_dir / "easybuild_obj"
            yield from enter_folder(self.work_dir, fresh=True)
        options = self.step_options("config", self.definitions(), MESON, self.configure_cmd)
        yield self.run(
            self.before_step("config"),
            "meson setup" if self.configure_cmd in ("", "meson") else self.configure_cmd,
            f"--prefix {shlex.quote(str(self.install_dir))}",
            *MESON.format(self._optimization(), options),
            options,
            *MESON.format({"libdir": "lib", "b_ndebug": self.ndebug}, options),  # not lib/x86_64-linux-gnu
            self.meson_dir or shlex.quote(str(self.start_dir)),
        )

    def test(self) -> Actions:
        if self.option("runtest") is True:
            yield self.run_step("test", "meson test", tests=True)
        else:
            yield from super().test()

    def _optimization(self) -> Options:
        if self.build_type:
            return {"--buildtype": self.build_type}
        level = next((level for name, level in _OPTIMIZATION.items() if self.toolchain_option(name)), 2)
        return {"--optimization": level, "--debug": bool(self.toolchain_option("debug"))}
