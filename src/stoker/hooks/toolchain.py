"""What a hook gets as `ec.toolchain` and `self.toolchain`."""

from collections.abc import Callable

from stoker.hooks.view import View
from stoker.site.interface.errors import not_offered
from stoker.toolchains.table import NATIVE
from stoker.toolchains.toolset import Toolset


class ToolchainView(View):
    _called = "toolchain"

    def __init__(self, written: Callable[[], dict[str, str]]) -> None:
        super().__init__()
        self._written = written

    @property
    def name(self) -> str:
        return self._written()["name"]

    @property
    def version(self) -> str:
        return self._written()["version"]

    @property
    def COMPILER_FAMILY(self) -> str:
        return self.comp_family()

    def is_system_toolchain(self) -> bool:
        return self.name == "system"

    def comp_family(self) -> str:
        return "SYSTEM" if self.is_system_toolchain() else self._toolset().compiler.family

    def mpi_family(self) -> str | None:
        mpi = self._toolset().mpi
        return mpi.package if mpi else None

    def _toolset(self) -> Toolset:
        if self.name not in NATIVE:
            raise not_offered(f"the parts of the toolchain {self.name}")
        return NATIVE[self.name]
