"""cmake -G Ninja && ninja && ninja install."""

from stoker.actions import Actions, Note
from stoker.builders.generic.cmake_make import CMakeMake
from stoker.builders.generic.meson_ninja import NinjaSteps


class CMakeNinja(NinjaSteps, CMakeMake):
    parameters = {"generator": "Ninja", "test_cmd": "ninja", "build_dir": None, "ndebug": True}
    ignores = [*CMakeMake.ignores, "build_cmd_targets", "build_dir", "ndebug"]  # the last two are Meson's

    def test(self) -> Actions:
        if self.test_cmd != "ninja" or isinstance(self.option("runtest"), str) or self.option("testopts"):
            yield from super().test()
        elif self.option("runtest"):
            # EasyBuild only runs ninja again here, so nobody knows whether the tests of these recipes pass.
            yield Note("runtest = True runs no tests with CMakeNinja; set test_cmd = 'ctest' as well", warning=True)
