"""Python's cryptography, in recipes that list no crates for it."""

from collections.abc import Mapping

from stoker.builders import Actions, Part, PythonPackage, Recipe, SetEnv, Settings, at_least, words


class Cryptography(PythonPackage):
    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        """It has Rust code from version 3.4 on."""
        lacks_crates = at_least(part.version, "3.4") and not (part.crates or recipe.package.crates)
        return {"pip install": "the crates of cryptography"} if lacks_crates else {}

    def prepare(self) -> Actions:
        yield from super().prepare()
        yield SetEnv({"CFLAGS": words(self.env.get("CFLAGS"), "-pthread")})  # or the import misses pthread_atfork

    def sanity(self) -> Actions:
        """The package itself imports without its compiled part."""
        yield from super().sanity()
        yield self.run("python -c 'from cryptography.hazmat.bindings.openssl import binding'")
