"""R's package reticulate."""

from pathlib import Path
from typing import Any

from stoker.builders import RPackage


class Reticulate(RPackage):
    """It would fetch a Python of its own unless the module names one."""

    extends_module = True

    def search_paths(self) -> dict[str, Any]:
        return {} if self.is_extension else super().search_paths()

    def module_variables(self) -> dict[str, Path]:
        python = self.dependency("Python")
        return {"RETICULATE_PYTHON": python.root / "bin/python"} if python else {}
