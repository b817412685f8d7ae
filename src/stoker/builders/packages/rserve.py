"""R's package Rserve."""

from stoker.builders import Actions, RPackage, SetEnv, words


class Rserve(RPackage):
    """It uses threads, and does not link their library by itself."""

    def prepare(self) -> Actions:
        yield from super().prepare()
        if "-lpthread" not in (libraries := self.env.get("LIBS", "")).split():
            yield SetEnv({"LIBS": words(libraries, "-lpthread")})
