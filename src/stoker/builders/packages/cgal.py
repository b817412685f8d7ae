"""CGAL."""

from stoker.builders import Actions, CMakeMake, SanityPaths, SetEnv, at_least


class CGAL(CMakeMake):
    def prepare(self) -> Actions:
        """It reads these places from the environment."""
        places = {"BOOST_ROOT": str(boost.root)} if (boost := self.dependency("Boost")) else {}
        for name in ("GMP", "MPFR"):
            if found := self.dependency(name):
                places |= {f"{name}_INC_DIR": f"{found.root}/include", f"{name}_LIB_DIR": f"{found.root}/lib"}
        yield SetEnv({**places})

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/cgal_create_cmake_script"]
        if not at_least(self.version, "5"):  # since then it has only headers
            files += ["bin/cgal_make_macosx_app", "lib/libCGAL.so", "lib/libCGAL_Core.so"]
        return files, ["include/CGAL", "lib/cmake/CGAL"]
