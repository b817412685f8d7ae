"""scipy."""

from stoker.builders import Actions, Copy, MesonNinja, Options, Parameter, SetEnv, at_least, words
from stoker.builders.python.numeric import NumericPackage


class Scipy(NumericPackage, MesonNinja):
    """From 1.9 on it is built with Meson, and without pip."""

    enable_slow_tests = Parameter[bool](False)

    @property
    def uses_meson(self) -> bool:
        return at_least(self.version, "1.9")

    def definitions(self) -> Options:
        return {"blas": self.blas, "lapack": self.blas}

    def configure(self) -> Actions:
        if self.uses_meson:
            yield SetEnv({**self.search_first(self.install_dir)})
            yield from MesonNinja.configure(self)

    def build(self) -> Actions:
        yield from MesonNinja.build(self) if self.uses_meson else self.build_with_distutils()

    def put_in_place(self) -> Actions:
        if not self.uses_meson:
            yield from super().put_in_place()
            return
        yield from MesonNinja.install(self)
        metadata = self.install_dir / self.python.site_dirs[0] / f"scipy-{self.version}.dist-info/METADATA"
        yield Copy(self.start_dir / "PKG-INFO", metadata)  # without it, pip would not know that scipy is there

    def selection(self) -> str:
        """The tests of scipy.datasets download their data."""
        return words(not self.enable_slow_tests and super().selection(), "--ignore-glob='/*/scipy/datasets/*'")

    def ignores_failures(self) -> bool:
        return not self.uses_meson if self.ignore_test_result is None else self.ignore_test_result

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import scipy.linalg; scipy.linalg.inv([[1, 2], [3, 4]])'"]
