"""The reference LAPACK."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, Options, Parameter, SanityPaths, matches, words


class LAPACK(ConfigureMake):
    """A sample makefile is used, and its variables are overruled. A recipe with `test_only` goes to eb."""

    oldest = "3.9"
    ignores = [*OF_CONFIGURE, "install_cmd"]

    supply_blas = Parameter[bool](False)

    def configure(self) -> Actions:
        sample = "ifort" if self.toolchain.compiler.family == "Intel" else "gfortran"
        yield Copy(self.start_dir / f"INSTALL/make.inc.{sample}", self.start_dir / "make.inc")

    def default_target(self) -> str:
        """`all` has the test programs too, which need a BLAS."""
        return "" if self.supply_blas else "lib"

    def build_options(self) -> Options:
        return {
            **{name: self.env.get(name) for name in ("CC", "FC", "CFLAGS", "FFLAGS")},
            "FFLAGS_NOOPT": words(self.toolchain_option("pic") and "-fPIC", "-O0"),
            "BLASLIB": self._blas() if self.supply_blas else "",
        }

    def _blas(self) -> str:
        if self.env.get("LIBBLAS"):
            return f"-L{self.env.get('BLAS_LIB_DIR')} {self.env['LIBBLAS']}"
        for name in ("FlexiBLAS", "OpenBLAS", "BLIS"):
            if found := self.dependency(name):
                return f"-L{found.root}/lib -l{name.lower()}"
        raise self.error("there is no BLAS to supply", "supply_blas", "add OpenBLAS to `dependencies`")

    def install(self) -> Actions:
        for library in (yield from matches("*.a", self.start_dir, guess=True)):
            yield Copy(library, self.install_dir / "lib" / library.name)

    def sanity_paths(self) -> SanityPaths:
        return ["lib/liblapack.a", "lib/libtmglib.a"], []
