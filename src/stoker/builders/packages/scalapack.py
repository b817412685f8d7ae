"""ScaLAPACK."""

from stoker.builders import Actions, CMakeMake, SanityPaths, SetEnv


class ScaLAPACK(CMakeMake):
    oldest = "2.1"

    def prepare(self) -> Actions:
        if self.mpi:
            yield SetEnv({**self.mpi.test_environment})

    def sanity_paths(self) -> SanityPaths:
        return [("lib/libscalapack.a", "lib/libscalapack.so")], []
