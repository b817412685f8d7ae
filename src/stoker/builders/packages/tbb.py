"""Threading Building Blocks up to 2020, which has a makefile and no way to install itself."""

from pathlib import Path
from typing import Any

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Link,
    Move,
    Options,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    Unpack,
    matches,
    quoted,
)

_COMPILERS = {"GCC": "gcc", "Intel": "icc", "LLVM": "clang", "ROCm": "clang"}


class Tbb(ConfigureMake):
    ignores = [*OF_CONFIGURE, "install_cmd"]
    with_python = Parameter[bool](False)

    oldest = "2020.1"

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return "no support for TBB from Intel's installer" if recipe.toolchain.is_system else None

    def unpack(self) -> Actions:
        """Its sources are the install."""
        options = self.option("unpack_options") or "--strip-components=1"
        for source in self.part.sources:
            yield Unpack(source, self.install_dir, options, self.expand(source.extract_cmd))
        self.start_dir = self.work_dir = self.install_dir

    def configure(self) -> Actions:
        yield from ()

    def build_options(self) -> Options:
        return {"compiler": _COMPILERS.get(self.toolchain.compiler.family)}

    def build(self) -> Actions:
        yield from super().build()
        if self.with_python:
            options = self.step_options("build", self.build_options())
            yield self.make_in_parallel(self.before_step("build"), self.build_cmd, "python", options)

    def install(self) -> Actions:
        built = yield from matches("build/*_release", self.install_dir, "dir", guess=True)
        if len(built) != 1:
            raise self.error(f"the build left {len(built)} folders that match build/*_release, instead of one")
        yield Move(built[0], self.install_dir / "lib")
        yield Link(built[0], "../lib")
        place = quoted(self.install_dir / "lib/cmake/TBB")
        yield self.run(
            f"cmake -DINSTALL_DIR={place} -DSYSTEM_NAME=Linux -P tbb_config_installer.cmake",
            cwd=self.install_dir / "cmake",
        )

    def search_paths(self) -> dict[str, Any]:
        return {"PYTHONPATH": "python"} if self.with_python else {}

    def module_variables(self) -> dict[str, Path]:
        return dict.fromkeys(("TBBROOT", "TBB_ROOT"), self.install_dir)

    def sanity_paths(self) -> SanityPaths:
        files = ("libtbb.so", "libtbbmalloc.so", "cmake/TBB/TBBConfig.cmake", "cmake/TBB/TBBConfigVersion.cmake")
        return [f"lib/{file}" for file in files], ["include/tbb", *["python"] * self.with_python]

    def sanity_commands(self) -> list[str]:
        return ['python -c "import tbb"'] if self.with_python else []
