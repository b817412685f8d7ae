"""numpy."""

import re
import shlex
from typing import Any

from stoker.builders import CORES, HEADERS, Actions, Parameter, PythonPackage, SetEnv, Syntax, Write, at_least
from stoker.builders.python.mkl import site_cfg_for_mkl
from stoker.builders.python.numeric import NumericPackage

_MESON_BY_PIP = Syntax("-Csetup-args=-D", ".*setup-args=-D", "true", "false")
_TIME_PRODUCT = (
    "import numpy, timeit; x = numpy.random.random((1000, 1000)); "
    "print('%d ms' % (1000 * min(timeit.repeat(lambda: numpy.dot(x, x.T), number=1, repeat=9))))"
)


class Numpy(NumericPackage):
    blas_test_time_limit = Parameter[int](500)

    extends_module = True

    @property
    def uses_meson(self) -> bool:
        return at_least(self.version, "1.26")

    def configure(self) -> Actions:
        if self.uses_meson:
            return
        if self.blas_package.name == "imkl":
            yield site_cfg_for_mkl(self, self.blas_package)
            return
        compiler = self.toolchain.compiler
        blas, runtime = self.blas_package, self.dependency(compiler.packages[0])
        roots = [blas.root, *([runtime.root] if runtime and not runtime.is_host else [])]
        libraries = ", ".join([self.blas, *(compiler.fortran_runtime if roots[1:] else ())])
        lines = [
            "[DEFAULT]",
            # No others: numpy prefers OpenBLAS and BLIS wherever it sees them, and FlexiBLAS loads both.
            f"library_dirs = {':'.join(f'{root}/{folder}' for root in roots for folder in ('lib', 'lib64'))}",
            f"include_dirs = {blas.root}/include/{self.blas}:{blas.root}/include",
            f"[atlas]\natlas_libs = {libraries}",  # the one section that takes any library as a BLAS with LAPACK
            f"[lapack]\nlapack_libs = {libraries}",
        ]
        yield Write(self.start_dir / "site.cfg", "\n".join(lines) + "\n")
        yield SetEnv({"ATLAS": "1", "MATHLIB": "m"})

    def build(self) -> Actions:
        yield from PythonPackage.build(self) if self.uses_meson else self.build_with_distutils()

    def install_options(self) -> list[str]:
        if not self.uses_meson:
            return []
        order = "-order" if at_least(self.version, "2") else ""
        definitions = {f"blas{order}": self.blas, f"lapack{order}": self.blas, "allow-noblas": False}
        return [f"-Ccompile-args=-j{CORES}", *_MESON_BY_PIP.format(definitions, self.option("installopts"))]

    def test(self) -> Actions:
        yield from super().test()
        if not self.installed:
            return
        command = f"cd / && {self.python.command} -c {shlex.quote(_TIME_PRODUCT)}"
        # Threads that wait for one another would measure how busy other builds keep the machine.
        env = {**self.search_first(self.install_dir), "OMP_NUM_THREADS": "1"}
        took = re.search(r"(?m)^(\d+) ms$", (yield self.run(command, env=env)).output)
        limit = self.blas_test_time_limit
        if took and int(took[1]) > limit:
            cause = f"a product of two 1000 x 1000 matrices took {took[0]}, and {limit} ms are allowed"
            raise self.error(cause, "blas_test_time_limit", "numpy may not be using the BLAS: see numpy.show_config()")

    def search_paths(self) -> dict[str, Any]:
        core = "lib/python*/site-packages/numpy/*core"
        libraries = {"paths": [f"{core}/lib"], "var_type": "PATH_WITH_TOP_FILES"}
        return {HEADERS: [f"{core}/include"], "LIBRARY_PATH": libraries, "LD_LIBRARY_PATH": libraries}

    def sanity_commands(self) -> list[str]:
        if self.uses_meson:
            found = "numpy.show_config(mode='dicts')['Build Dependencies']"
            check = (
                f"found = {found}; assert found['blas']['name'] == '{self.blas}' and found['lapack']['found'], found"
            )
        else:
            check = "assert 'HAVE_CBLAS' in dict(numpy.__config__.blas_opt_info['define_macros'])"
        return [f'python -c "import numpy; {check}"']
