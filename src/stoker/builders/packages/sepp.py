"""SEPP, which finds the tools that it bundles through a file beside its Python package."""

import re

from stoker.builders import Actions, Copy, PythonPackage, Substitute, Write


class SEPP(PythonPackage):
    def configure(self) -> Actions:
        yield self.run_step("config", self.python.command, "setup.py config -c")

    def install(self) -> Actions:
        site = self.install_dir / self.python.site_dirs[0]
        yield from super().install()
        yield Write(site / "home.path", str(site / ".sepp"))
        yield Copy(self.start_dir / ".sepp", site / ".sepp")
        yield Substitute(site / ".sepp/main.config", ((re.escape(str(self.start_dir)), str(site)),))
