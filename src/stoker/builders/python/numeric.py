"""What numpy and scipy have in common: they need a BLAS, and only an install of them can be tested."""

import shlex

from stoker.actions import Actions, Note, Write
from stoker.builders.context import Loaded
from stoker.builders.generic.fortran_python_package import FortranPythonPackage
from stoker.builders.parameters import Parameter
from stoker.toolchains.libraries import BLASES

_MKL = "mkl-dynamic-lp64-seq"


class NumericPackage(FortranPythonPackage):
    """The real install is tested, so that they are compiled once. If the tests fail, it is rolled back."""

    ignore_test_result = Parameter[bool | None](None)
    ignores = ["testinstall"]

    takes_long = True
    installed = False

    @property
    def blas(self) -> str:
        """As pkg-config and the linker know it."""
        return _MKL if self.blas_package.name == "imkl" else self.blas_package.name.lower()

    @property
    def blas_package(self) -> Loaded:
        """MKL counts where the toolchain or the recipe names it, and not as a mere back end of FlexiBLAS."""
        mkl, of_toolchain = self.dependency("imkl"), self.toolchain.blas
        if mkl and (mkl.direct or (of_toolchain and of_toolchain.package == mkl.name)):
            return mkl
        for blas in BLASES:
            if found := self.dependency(blas.package):
                return found
        hint = "use a toolchain such as gfbf or foss, or add FlexiBLAS or OpenBLAS to `dependencies`"
        raise self.error(f"{self.name} needs a BLAS library", "toolchain", hint)

    def selection(self) -> str:
        """The options of pytest that choose the tests."""
        return "-m 'not slow'"

    def ignores_failures(self) -> bool:
        return bool(self.ignore_test_result)

    def put_in_place(self) -> Actions:
        yield from self.install_into(self.install_dir)

    def test(self) -> Actions:
        if not (command := self.option("runtest")):
            return
        yield from self.install()
        folder = self.context.scratch_dir / f"{self.name}-tests"  # in the source folder, `import` finds the sources
        if not isinstance(command, str):
            yield Write(folder / "pytest.ini", "[pytest]\n", quiet=True)  # or that of a folder above would count
            # What numpy.test() calls. On the command line, failed tests can be chosen and run again.
            pytest = f"{self.python.command} -m pytest -v --tb=short {self.selection()} --pyargs {self.name.lower()}"
            command = f"cd {shlex.quote(str(folder))} && {pytest}"
        env = {**self.search_first(self.install_dir), "PYTHONDONTWRITEBYTECODE": "1"}
        strict = not self.ignores_failures()
        words = (self.limit_stack(), self.before_step("test"), "unset LDFLAGS &&", command, self.step_options("test"))
        if (yield self.run(*words, env=env, tests=True, check=strict)).exit_code and not strict:
            yield Note(f"tests of {self.name} failed, which its recipe allows with ignore_test_result", warning=True)

    def install(self) -> Actions:
        if not self.installed:
            yield from self.put_in_place()
            self.installed = True
