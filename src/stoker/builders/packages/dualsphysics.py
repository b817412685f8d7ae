"""DualSPHysics."""

import stat

from stoker.builders import Actions, AddMode, CMakeMakeCp, Find, Probe, SanityPaths, leading, quoted

_TOOLS = ("GenCase", "PartVTK", "IsoSurface", "MeasureTool")


class DualSPHysics(CMakeMakeCp):
    """Only the solver has sources. The tools around it come compiled, and can't be executed as they are."""

    prebuilt = True
    parameters = {
        "srcdir": "src/source",
        "files_to_copy": [(["bin/linux/*"], "bin"), (["src/lib/linux_gcc/*"], "lib")],
    }

    def _programs(self) -> list[str]:
        solver = f"DualSPHysics{leading(self.version, 2)}"
        return [f"{name}_linux64" for name in (*_TOOLS, f"{solver}CPU", *[solver] * bool(self.dependency("CUDA")))]

    def post_install(self) -> Actions:
        folder = self.install_dir / "bin"
        for program in (yield Find("*_linux64", folder, "file", tuple(folder / name for name in self._programs()))):
            yield AddMode(program, stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH)
        if self.settings.rpath and self.dependency("patchelf"):
            folders = [folder, self.install_dir / "lib", *self.env.get("LIBRARY_PATH", "").split(":")]
            rpath = quoted(":".join(str(each) for each in folders if each))
            for file in (*(yield Find("*", folder, "file")), *(yield Find("*.so", self.install_dir / "lib", "file"))):
                # It fails for what is no program, and prints nothing for one that was compiled elsewhere.
                old = yield Probe(f"patchelf --print-rpath {quoted(file)}", placeholder=None)
                if old is not None and str(self.install_dir) not in old:
                    yield self.run("patchelf --force-rpath --set-rpath", rpath, quoted(file))

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{name}" for name in self._programs()], ["lib"]

    def sanity_commands(self) -> list[str]:
        return [f"{name} -h" for name in self._programs()]
