"""The Program Database Toolkit. Its configure script copies it into place, and make builds there."""

from stoker.builders import Actions, ConfigureMake, Link, SanityPaths, exists, only_match, quoted

_COMPILERS = {"GCC": "-GNU", "Intel": "-icpc", "LLVM": "-clang", "NVHPC": "-pgCC", "ROCm": "-clang"}


class PDT(ConfigureMake):
    parameters = {"prefix_opt": "-prefix="}
    ignores = ["build_cmd", "build_cmd_targets"]

    def configure_options(self) -> list[str]:
        flags = self.env.get("CXXFLAGS")
        return [_COMPILERS[self.toolchain.compiler.family], f"-useropt={quoted(flags)}" if flags else ""]

    def build(self) -> Actions:
        yield from ()

    def install(self) -> Actions:
        yield self.run_step("install", self.install_cmd, pool="make")
        for name in ("bin", "lib"):  # they lie in a folder for the kind of machine
            folder = self.install_dir / self.arch / name
            if not (yield from exists(folder, "dir")):
                folder = yield from only_match(f"*/{name}", self.install_dir, "filled-dir")
            yield Link(self.install_dir / name, str(folder.relative_to(self.install_dir)))

    def sanity_paths(self) -> SanityPaths:
        return ["bin/cparse", "include/pdb.h", "lib/libpdb.a"], []
