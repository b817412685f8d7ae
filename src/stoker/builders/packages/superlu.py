"""SuperLU and SuperLU_DIST."""

from stoker.builders import Actions, CMakeMake, Link, Options, SanityPaths, exists
from stoker.builders.numerics.libraries import blas_vendor
from stoker.builders.numerics.suites import allow_ranks


class SuperLU(CMakeMake):
    parameters = {"build_shared_libs": False, "runtest": "test"}

    @property
    def suffix(self) -> str:
        return "so" if self.build_shared_libs else "a"

    def definitions(self) -> Options:
        parmetis = self.dependency("ParMETIS")
        libraries = parmetis and [parmetis.root / "lib/libparmetis.a", parmetis.root / "lib/libmetis.a"]
        return {
            "enable_internal_blaslib": False,
            "BLA_VENDOR": blas_vendor(self),
            "TPL_ENABLE_PARMETISLIB": parmetis is not None,
            "TPL_PARMETIS_INCLUDE_DIRS": parmetis and parmetis.root / "include",
            "TPL_PARMETIS_LIBRARIES": libraries,
        }

    def test(self) -> Actions:
        yield from allow_ranks(self)
        yield from super().test()

    def install(self) -> Actions:
        """Some releases put their version into the library's name."""
        yield from super().install()
        versioned = self.install_dir / f"lib/libsuperlu_{self.version}.{self.suffix}"
        plain = versioned.with_name(f"libsuperlu.{self.suffix}")
        if (yield from exists(versioned)) and not (yield from exists(plain)):
            yield Link(plain, versioned.name)

    def sanity_paths(self) -> SanityPaths:
        return ["include/supermatrix.h", f"lib/libsuperlu.{self.suffix}"], []
