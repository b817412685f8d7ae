"""g2lib, NCEP's library for GRIB2 files, in the releases before it took up CMake."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, Options, SanityPaths
from stoker.builders.science.libraries import required


class G2lib(ConfigureMake):
    ignores = [*OF_CONFIGURE, "install_cmd"]

    def configure(self) -> Actions:
        yield from ()

    def build_options(self) -> Options:
        jasper = required(self, "JasPer")
        return {"CC": self.env.get("CC"), "FC": self.env.get("F90"), "INCDIR": f"-I{jasper.root}/include"}

    def install(self) -> Actions:
        yield Copy(self.start_dir / "libg2.a", self.install_dir / "lib/libg2.a")

    def sanity_paths(self) -> SanityPaths:
        return ["lib/libg2.a"], []
