"""scipy."""

from typing import Any

from stoker.actions import Actions, Copy, SetEnv
from stoker.builders.generic.meson_ninja import MesonNinja
from stoker.builders.helpers import version_tuple, words
from stoker.builders.python.numeric import NumericPackage


class Scipy(NumericPackage, MesonNinja):
    """From 1.9 on it is built with Meson, and without pip."""

    parameters = {"enable_slow_tests": False, "ignore_test_result": None}

    @property
    def uses_meson(self) -> bool:
        return version_tuple(self.version) >= (1, 9)

    def option(self, name: str) -> Any:
        value = super().option(name)
        if name == "configopts" and self.uses_meson:
            return " ".join(
                [*(f"-D{kind}={self.blas}" for kind in ("blas", "lapack") if f"-D{kind}=" not in value), value]
            )
        return value

    def configure(self) -> Actions:
        if self.uses_meson:
            yield SetEnv({**self.search_first(self.install_dir)})
            yield from MesonNinja.configure(self)

    def build(self) -> Actions:
        yield from MesonNinja.build(self) if self.uses_meson else super().build()

    def put_in_place(self) -> Actions:
        if not self.uses_meson:
            yield from super().put_in_place()
            return
        yield from MesonNinja.install(self)
        metadata = self.install_dir / self.python.site_dirs[0] / f"scipy-{self.version}.dist-info/METADATA"
        yield Copy(self.start_dir / "PKG-INFO", metadata)  # without it, pip would not know that scipy is there

    def selection(self) -> str:
        """The tests of scipy.datasets download their data."""
        return words(
            not self.option("enable_slow_tests") and super().selection(), "--ignore-glob='/*/scipy/datasets/*'"
        )

    def ignores_failures(self) -> bool:
        ignore = self.option("ignore_test_result")
        return not self.uses_meson if ignore is None else bool(ignore)

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import scipy.linalg; scipy.linalg.inv([[1, 2], [3, 4]])'"]
