"""ParMETIS."""

from stoker.builders import (
    CMAKE,
    Actions,
    Builder,
    Copy,
    Expanded,
    Link,
    SanityPaths,
    enter_folder,
)


class ParMETIS(Builder):
    """It holds a METIS of its own, which it builds but doesn't install."""

    oldest = "4"

    def configure(self) -> Actions:
        self.work_dir = self.start_dir / "build"
        yield from enter_folder(self.work_dir, fresh=False)
        definitions = {
            "METIS_PATH": "../metis",
            "GKLIB_PATH": "../metis/GKlib",
            "OPENMP": self.toolchain.compiler.openmp,
            "CMAKE_C_COMPILER": Expanded("$MPICC") if self.toolchain_option("usempi") else None,
            "CMAKE_C_FLAGS": "-fPIC" if self.toolchain_option("pic") else None,
            "CMAKE_INSTALL_PREFIX": self.install_dir,
        }
        yield self.run_step("config", "cmake ..", options=definitions, syntax=CMAKE)

    def build(self) -> Actions:
        compiler = "$MPICC -fPIC" if self.toolchain_option("pic") else "$MPICC"
        variables = {"LIBDIR": "", "CC": Expanded(compiler) if self.toolchain_option("usempi") else None}
        yield self.run_step("build", "make", options=variables, pool="make")

    def install(self) -> Actions:
        yield self.run_step("install", "make install")
        yield Copy(self.work_dir / "libmetis/libmetis.a", self.install_dir / "lib/libmetis.a")
        yield Copy(self.work_dir / "metis/include/metis.h", self.install_dir / "include/metis.h")

    def post_install(self) -> Actions:
        """Older programs look for all of it in Lib."""
        yield Link(self.install_dir / "Lib", "lib")
        for header in ("metis.h", "parmetis.h"):
            yield Link(self.install_dir / "lib" / header, f"../include/{header}")

    def sanity_paths(self) -> SanityPaths:
        libraries = ["lib/libmetis.a", "lib/libparmetis.a", "lib/libparmetis.so"]
        return ["include/metis.h", "include/parmetis.h", *libraries], ["Lib"]
