"""Paraver. Its front end links to the installed kernel, so `make install` does the building too."""

from stoker.builders import Actions, ConfigureMake, Options, SanityPaths


class Paraver(ConfigureMake):
    ignores = ["build_cmd", "build_cmd_targets"]
    oldest = "4.7"

    def configure_options(self) -> Options:
        boost, wx = self.dependency("Boost"), self.dependency("wxWidgets") or self.dependency("wxPython")
        if not (boost and wx):
            raise self.error("Paraver needs Boost and wxWidgets among its dependencies", "dependencies")
        return {
            "--with-boost": boost,
            "--with-paraver": self.install_dir,
            "--with-wx-config": wx.root / "bin/wx-config",
            "--with-wxpropgrid": self.dependency("wxPropertyGrid"),
        }

    def build(self) -> Actions:
        yield from ()

    def sanity_paths(self) -> SanityPaths:
        return ["bin/wxparaver", "include/paraverconfig.h", "lib/paraver-kernel/libparaver-kernel.a"], []
