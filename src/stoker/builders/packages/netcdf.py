"""netCDF's library for C."""

from stoker.builders import Actions, CMakeMake, Options, SanityPaths, SetEnv
from stoker.builders.numerics.suites import allow_ranks

# By dependency, its library. CMake's variables have the dependency's name.
_LIBRARIES = {"bzip2": "bz2", "cURL": "curl", "libxml2": "xml2", "Szip": "sz", "zlib": "z", "HDF5": "", "PnetCDF": ""}


class NetCDF(CMakeMake):
    """It is told where each library is, or it might take the host's."""

    oldest = "4.4"

    def prepare(self) -> Actions:
        if hdf5 := self.dependency("HDF5"):
            yield SetEnv({"HDF5_ROOT": str(hdf5.root)})

    def definitions(self) -> Options:
        hdf5 = self.dependency("HDF5")
        values: dict[str, object] = {"USE_HDF5": hdf5 and True, "ENABLE_PNETCDF": self.dependency("PnetCDF") and True}
        for name, library in _LIBRARIES.items():
            if (found := self.dependency(name)) and not found.is_host:  # the host's lie where CMake looks anyway
                values[f"{name.upper()}_INCLUDE_DIR"] = found.root / "include"
                values[f"{name.upper()}_LIBRARY"] = found.root / f"lib/lib{library}.so" if library else None
        if hdf5 and not hdf5.is_host:
            values["HDF5_C_LIBRARY"] = hdf5.root / "lib/libhdf5.so"
            values["HDF5_HL_LIBRARY"] = hdf5.root / "lib/libhdf5_hl.so"
        return values

    def test(self) -> Actions:
        yield from allow_ranks(self)
        yield from super().test()

    def sanity_paths(self) -> SanityPaths:
        programs = [f"bin/{name}" for name in ("nc-config", "nccopy", "ncdump", "ncgen", "ncgen3")]
        return [*programs, "include/netcdf.h", "lib/libnetcdf.a", "lib/libnetcdf.so"], []

    def sanity_commands(self) -> list[str]:
        return ["nc-config --help", "ncgen -h"]
