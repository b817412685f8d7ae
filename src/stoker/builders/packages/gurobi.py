"""The Gurobi optimizer, with a copy of the site's licence file or the way to it."""

from pathlib import Path
from typing import Any

from stoker.builders import Actions, Copy, LicenceSetting, Licensed, Parameter, SanityPaths, Tarball, at_least


class Gurobi(Licensed, Tarball):
    copy_license_file = Parameter[bool](True)
    licence = {"license_file": LicenceSetting(("EB_GUROBI_LICENSE_FILE",))}

    def check_licence(self) -> Actions:
        if self.copy_license_file:
            yield from super().check_licence()

    def install(self) -> Actions:
        yield from super().install()
        if self.copy_license_file:
            yield Copy((yield from self.licence_file()), self.install_dir / "gurobi.lic", keep_links=False)
        if self.dependency("Python") and not at_least(self.version, "11"):
            yield self.run("python setup.py install", f"--prefix={self.install_dir}")
        if not self.recipe.toolchain.is_system:
            yield from self._rebuild_cxx_library()

    def _rebuild_cxx_library(self) -> Actions:
        """The one that comes with it suits only the vendor's compiler."""
        folder = self.install_dir / "src/build"
        yield self.run("make", cwd=folder)
        yield Copy(folder / "libgurobi_c++.a", self.install_dir / "lib/libgurobi_c++.a")
        yield self.run("make clean", cwd=folder)

    def search_paths(self) -> dict[str, Any]:
        return {"MATLABPATH": ["matlab"]}

    def module_variables(self) -> dict[str, str | Path]:
        licence = self.install_dir / "gurobi.lic" if self.copy_license_file else self.licence_setting("license_file")
        return {"GUROBI_HOME": self.install_dir, "GRB_LICENSE_FILE": licence}

    def sanity_paths(self) -> SanityPaths:
        shell = [] if at_least(self.version, "13") else ["bin/gurobi.sh"]
        return ["bin/grbprobe", "bin/grbtune", "bin/gurobi_cl", *shell], ["matlab"]

    def sanity_commands(self) -> list[str]:
        bindings = ["python -c 'import gurobipy'"] if self.dependency("Python") else []
        return ["gurobi_cl --help", *bindings, "test -f $GRB_LICENSE_FILE"]
