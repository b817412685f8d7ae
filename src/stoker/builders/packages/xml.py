"""R's package XML."""

from stoker.builders import Actions, RPackage, SetEnv, words


class XML(RPackage):
    """Its configure script links with -lz, and passes over LDFLAGS."""

    def prepare(self) -> Actions:
        yield from super().prepare()
        if zlib := self.dependency("zlib"):
            yield SetEnv({"LIBS": words(self.env.get("LIBS"), f"-L{zlib.root}/lib")})
