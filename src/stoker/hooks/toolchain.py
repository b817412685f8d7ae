"""What a hook gets as `ec.toolchain` and `self.toolchain`."""

from collections.abc import Callable, Mapping
from typing import Any

from stoker.hooks.view import Facts, View
from stoker.site.interface.errors import not_offered
from stoker.site.interface.session import current
from stoker.toolchains.options import known_options
from stoker.toolchains.table import NATIVE
from stoker.toolchains.toolset import Toolset

_COMMONLY_ASKED = ("openmp", "pic", "usempi")  # of toolchains that may lack them
_OF_THE_KEY = ("optarch", "rpath")  # the plan has recorded these

Choose = Callable[[str, Any], None]


class ToolchainView(View):
    _called = "toolchain"

    def __init__(
        self,
        written: Callable[[], dict[str, str]],
        chosen: Callable[[], Mapping[str, Any]],
        choose: Choose | None = None,
    ) -> None:
        super().__init__()
        self._choose = choose
        self._written = written
        self._chosen = chosen

    @property
    def name(self) -> str:
        return self._written()["name"]

    @property
    def version(self) -> str:
        return self._written()["version"]

    @property
    def COMPILER_FAMILY(self) -> str:
        return self.comp_family()

    @property
    def options(self) -> "OptionsView":
        self._toolset()
        return OptionsView(known_options(self.name), self._chosen, self._choose)

    @property
    def tcdeps(self) -> list[Facts]:
        """What the toolchain's own recipe depends on."""
        if self.is_system_toolchain():
            return []
        session = current()
        recipe = session.recipe_of(f"{self.name}/{self.version}") if session.recipe_of else None
        filtered = session.needs_settings("toolchain.tcdeps").filter_deps
        kept = (
            [each for each in recipe.dependencies if not (each.build_only or each.name in filtered)] if recipe else []
        )
        ranged = {entry.partition("=")[0] for entry in filtered}
        if recipe is None or any(each.external_module or each.name in ranged for each in kept):
            raise not_offered(f"toolchain.tcdeps for {self.name}/{self.version}")
        return [Facts(name=each.name, version=each.version, versionsuffix=each.versionsuffix) for each in kept]

    def is_system_toolchain(self) -> bool:
        return self.name == "system"

    def comp_family(self) -> str:
        return "SYSTEM" if self.is_system_toolchain() else self._toolset().compiler.family

    def mpi_family(self) -> str | None:
        mpi = self._toolset().mpi
        return mpi.family if mpi else None

    def _toolset(self) -> Toolset:
        if self.name not in NATIVE:
            raise not_offered(f"the parts of the toolchain {self.name}")
        return NATIVE[self.name]


class OptionsView(View):
    """`toolchain.options`. A step's hook may set them until the toolchain is prepared."""

    _called = "toolchain.options"

    def __init__(self, known: tuple[str, ...], chosen: Callable[[], Mapping[str, Any]], choose: Choose | None) -> None:
        super().__init__()
        self._choose = choose
        self._known = known
        self._chosen = chosen

    def __getitem__(self, name: str) -> Any:
        if name in self._chosen():
            return self._chosen()[name]
        if name not in self._known or name == "debug":  # that one follows --keep-debug-symbols
            raise not_offered(f"toolchain.options[{name!r}]")
        if name in ("optarch", "rpath"):
            return True
        return None if name.startswith(("cstd", "extra_", "search-path-", "vectorize")) else False

    def get(self, name: str, default: Any = None) -> Any:
        return default if name in _COMMONLY_ASKED and name not in self._known else self[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if self._choose is None or name not in self._known or name in _OF_THE_KEY or not isinstance(value, bool | str):
            raise not_offered(f"setting toolchain.options[{name!r}] here")
        self._choose(name, value)

    def __iter__(self) -> Any:
        raise not_offered("list of toolchain.options")
