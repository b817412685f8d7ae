"""Bandicoot, Armadillo's counterpart for GPUs."""

from stoker.builders import Options
from stoker.builders.packages.armadillo import Armadillo


class Bandicoot(Armadillo):
    library = "bandicoot"

    def linear_algebra(self) -> Options:
        unused = "FIND_OPENCL" if self.dependency("CUDA") else "FIND_CUDA"
        return {"BLAS_LIBRARY": self.env.get("LIBBLAS"), "LAPACK_LIBRARY": self.env.get("LIBLAPACK"), unused: False}
