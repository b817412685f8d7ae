"""numpy."""

import re
import shlex
from typing import Any

from stoker.actions import CORES, Actions, SetEnv, Write
from stoker.builders.generic.python_package import PythonPackage
from stoker.builders.helpers import version_tuple
from stoker.builders.python.numeric import NumericPackage

_TIME_PRODUCT = (
    "import numpy, timeit; x = numpy.random.random((1000, 1000)); "
    "print('%d ms' % (1000 * min(timeit.repeat(lambda: numpy.dot(x, x.T), number=1, repeat=9))))"
)


class Numpy(NumericPackage):
    parameters = {"blas_test_time_limit": 500, "ignore_test_result": False}
    extends_module = True

    @property
    def uses_meson(self) -> bool:
        return version_tuple(self.version) >= (1, 26)

    def configure(self) -> Actions:
        if self.uses_meson:
            return
        blas, gcc = self.blas_package, self.dependency("GCCcore")
        roots = [blas.root, *([gcc.root] if gcc and not gcc.is_host else [])]
        libraries = f"{self.blas}, gfortran" if roots[1:] else self.blas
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
        yield from PythonPackage.build(self) if self.uses_meson else super().build()

    def install_options(self) -> list[str]:
        if not self.uses_meson:
            return []
        order = "-order" if version_tuple(self.version) >= (2,) else ""
        settings = {f"blas{order}": self.blas, f"lapack{order}": self.blas, "allow-noblas": "false"}
        given = self.option("installopts")
        chosen = [f"-Csetup-args=-D{name}={value}" for name, value in settings.items() if f"-D{name}=" not in given]
        return [f"-Ccompile-args=-j{CORES}", *chosen]

    def test(self) -> Actions:
        yield from super().test()
        if not self.installed:
            return
        command = f"cd / && {self.python.command} -c {shlex.quote(_TIME_PRODUCT)}"
        # Threads that wait for one another would measure how busy other builds keep the machine.
        env = {**self.search_first(self.install_dir), "OMP_NUM_THREADS": "1"}
        took = re.search(r"(?m)^(\d+) ms$", (yield self.run(command, env=env)).output)
        limit = self.option("blas_test_time_limit")
        if took and int(took[1]) > limit:
            cause = f"a product of two 1000 x 1000 matrices took {took[0]}, and {limit} ms are allowed"
            raise self.error(cause, "blas_test_time_limit", "numpy may not be using the BLAS: see numpy.show_config()")

    def search_paths(self) -> dict[str, Any]:
        core = "lib/python*/site-packages/numpy/*core"
        libraries = {"paths": [f"{core}/lib"], "var_type": "PATH_WITH_TOP_FILES"}
        return {"CPP_HEADERS": [f"{core}/include"], "LIBRARY_PATH": libraries, "LD_LIBRARY_PATH": libraries}

    def sanity_commands(self) -> list[str]:
        if self.uses_meson:
            found = "numpy.show_config(mode='dicts')['Build Dependencies']"
            check = (
                f"found = {found}; assert found['blas']['name'] == '{self.blas}' and found['lapack']['found'], found"
            )
        else:
            check = "assert 'HAVE_CBLAS' in dict(numpy.__config__.blas_opt_info['define_macros'])"
        return [f'python -c "import numpy; {check}"']
