"""IBM's CPLEX Optimization Studio, from its InstallAnywhere installer."""

from pathlib import Path
from typing import Any

from stoker.builders import Actions, AddMode, Binary, MakeDir, SanityPaths, as_list, exists, only_match, quoted

_PROGRAMS = [f"{product}/bin/*" for product in ("opl", "cpoptimizer", "cplex")]
_LIBRARIES = [f"{product}/lib/*/*" for product in ("concert", "opl", "cpoptimizer", "cplex")]


class CPLEX(Binary):
    ignores = ["install_cmd", "install_cmds"]

    def install_files(self) -> Actions:
        temporary = self.build_dir / "tmp"
        yield MakeDir(temporary)
        replies = (
            (r"CHOOSE LOCALE BY NUMBER:", ""),
            (r"PRESS <ENTER> TO (CONTINUE|INSTALL|EXIT THE INSTALLER):", ""),
            (r'or enter "1" to\s+accept the agreement[\s\S]*screen\.:?', "1"),
            (r"ENTER AN ABSOLUTE PATH, OR PRESS <ENTER> TO ACCEPT THE DEFAULT\s*:", str(self.install_dir)),
            (r"IS THIS CORRECT\? \(Y/N\):", "y"),
            (r"ENTER THE NUMBER (OF THE DESIRED CHOICE|FOR YOUR CHOICE)[^:]*:+", ""),
        )
        installer = quoted((yield from only_match("*.bin", self.build_dir, "file")))
        yield self.run_step("install", installer, "-i console", env={"IATEMPDIR": str(temporary)}, replies=replies)
        yield AddMode(self.install_dir, 0o200, recursive=True)

    def post_install(self) -> Actions:
        """Newer releases leave the Python bindings to PyPI."""
        if self.dependency("Python") and (yield from exists(self.install_dir / "python/setup.py")):
            yield self.run("python setup.py install", f"--prefix={self.install_dir}", cwd=self.install_dir / "python")

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [*as_list(self.prepend_to_path), *_PROGRAMS], "LD_LIBRARY_PATH": _PROGRAMS + _LIBRARIES}

    def module_variables(self) -> dict[str, Path]:
        return dict.fromkeys(("CPLEX_HOME", "CPLEXDIR"), self.install_dir / "cplex")

    def sanity_paths(self) -> SanityPaths:
        return ["cplex/bin/*/cplex", "cplex/bin/*/cplexamp"], []
