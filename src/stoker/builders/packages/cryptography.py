"""Python's cryptography, in recipes that list no crates for it."""

from stoker.builders import Actions, PythonPackage, SetEnv, words


class Cryptography(PythonPackage):
    network = ("install",)  # Cargo downloads the crates

    def prepare(self) -> Actions:
        yield from super().prepare()
        yield SetEnv({"CFLAGS": words(self.env.get("CFLAGS"), "-pthread")})  # or the import misses pthread_atfork

    def sanity(self) -> Actions:
        """The package itself imports without its compiled part."""
        yield from super().sanity()
        yield self.run("python -c 'from cryptography.hazmat.bindings.openssl import binding'")
