"""The MATLAB Runtime, which needs no licence."""

from typing import Any

from stoker.builders import Actions, Asking, Change, SanityPaths, SetVariable, only_match
from stoker.builders.vendors.mathworks import MathWorksInstaller


class MCR(MathWorksInstaller):
    oldest = "R2016b"

    @property
    def folder(self) -> str:
        """It was named for the runtime's own version, as in v97, until R2022b."""
        return self.version if self.version >= "R2022b" else "v[0-9]*"

    def install_files(self) -> Actions:
        is_new = self.version >= "R2024a"
        yield from self.run_installer(
            {"agreeToLicense": "yes"} if is_new else {"agreeToLicense": "Yes", "mode": "silent"}, "-v"
        )

    def search_paths(self) -> dict[str, Any]:
        libraries = [f"{self.folder}/{name}/glnxa64" for name in ("runtime", "bin", "sys/os")]
        return {**super().search_paths(), "LD_LIBRARY_PATH": libraries}

    def module_changes(self) -> Asking[list[Change]]:
        root = yield from only_match(self.folder, self.install_dir, "dir")
        own = [SetVariable("XAPPLRESDIR", f"{root}/X11/app-defaults"), SetVariable("MCRROOT", str(root))]
        return [*(yield from super().module_changes()), *own]

    def sanity_paths(self) -> SanityPaths:
        return [], [f"{self.folder}/{name}/glnxa64" for name in ("bin", "cefclient/sys/os")]
