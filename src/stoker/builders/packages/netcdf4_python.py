"""netCDF's package for Python."""

from typing import Any

from stoker.builders import Actions, PythonPackage, SanityPaths, SetEnv, words
from stoker.builders.numerics.suites import allow_ranks

_PLACES = {"netCDF": "NETCDF4_DIR", "HDF5": "HDF5_DIR", "Szip": "SZIP_DIR", "cURL": "CURL_DIR"}
_PROGRAMS = ("nc3tonc4", "nc4tonc3", "ncinfo")


class NetCDF4Python(PythonPackage):
    parameters = {"testinstall": True}

    def prepare(self) -> Actions:
        yield from super().prepare()
        found = {variable: self.dependency(name) for name, variable in _PLACES.items()}
        yield SetEnv({variable: str(each.root) for variable, each in found.items() if each})

    def option(self, name: str) -> Any:
        value = super().option(name)
        if name == "runtest" and value is True:
            mpi = self.toolchain.mpi
            return words("cd test &&", mpi and mpi.launch(1), self.templates()["python"], "run_all.py")
        return value

    def test(self) -> Actions:
        yield SetEnv({"NO_NET": "1"})  # leaves out the tests that read from public servers
        yield from allow_ranks(self)
        yield from super().test()

    def load_names(self) -> list[str]:
        names = super().load_names()
        return ["netCDF4" if name in ("netcdf4", "netcdf4_python") else name for name in names]

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{name}" for name in _PROGRAMS], []

    def sanity_commands(self) -> list[str]:
        return [f"{name} --help" for name in _PROGRAMS]
