"""numexpr."""

from stoker.builders import Actions, PythonPackage
from stoker.builders.python.mkl import site_cfg_for_mkl


class Numexpr(PythonPackage):
    """A plain Python package, except that it can use the vector functions of Intel's MKL."""

    def configure(self) -> Actions:
        yield from super().configure()
        if mkl := self.dependency("imkl"):
            yield site_cfg_for_mkl(self, mkl)

    def sanity_commands(self) -> list[str]:
        uses_mkl = ["python -c 'import numexpr; assert numexpr.use_vml'"] if self.dependency("imkl") else []
        return [*super().sanity_commands(), *uses_mkl]
