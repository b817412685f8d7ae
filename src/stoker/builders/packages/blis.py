"""BLIS, and AMD's AOCL-BLAS, which is made from it."""

from stoker.builders import (
    CONFIGURE,
    HEADERS,
    Actions,
    ConfigureMake,
    Expanded,
    Options,
    Parameter,
    SanityPaths,
    switch_in,
    words,
)

# Configurations with kernels for a whole family, chosen when the library is loaded.
_FAMILIES = {"x86_64": "x86_64", "aarch64": "arm64"}


class BLIS(ConfigureMake):
    cpu_architecture = Parameter[str]("auto")
    enable_cblas = Parameter[bool](True)
    enable_shared = Parameter[bool](True)
    threading_implementation = Parameter[str]("openmp")

    def configure(self) -> Actions:
        threading = self.threading_implementation or "no"
        if self.toolchain_option("openmp") and "openmp" not in threading:
            cause = f"toolchainopts ask for OpenMP, but threading_implementation is {threading!r}"
            raise self.error(cause, "threading_implementation", "remove one of the two")
        options = self.step_options("config", self.configure_options(), CONFIGURE)
        yield from self.run_configure(words(options, self._configuration()))

    def configure_options(self) -> Options:
        return {
            "--enable-cblas": self.enable_cblas or None,
            "--enable-shared": self.enable_shared,
            "--enable-threading": self.threading_implementation or "no",
            "CC": Expanded("$CC"),
        }

    def _configuration(self) -> str:
        chosen = self.cpu_architecture or "auto"
        if chosen != "auto" or not self.for_any_cpu:
            return chosen
        family = _FAMILIES.get(self.arch, "generic")
        return "amdzen" if self.name == "AOCL-BLAS" and family == "x86_64" else family

    def search_paths(self) -> dict[str, list[str]]:
        return {HEADERS: ["include/blis"]}

    def sanity_paths(self) -> SanityPaths:
        threaded = self.threading_implementation not in ("no", "single", "")
        library = "lib/libblis-mt" if self.name == "AOCL-BLAS" and threaded else "lib/libblis"
        files = {
            "include/blis/blis.h": True,
            "include/blis/cblas.h": self.enable_cblas,
            f"{library}.a": switch_in(self.option("configopts"), "static") is not False,
            f"{library}.so": self.enable_shared,
        }
        return [name for name, expected in files.items() if expected], []
