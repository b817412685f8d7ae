"""BLIS, and AMD's AOCL-BLAS, which is made from it."""

from stoker.actions import Actions
from stoker.builders.base import SanityPaths
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.helpers import HEADERS
from stoker.builders.shapes import TEXT
from stoker.builders.switches import switch_in
from stoker.toolchains.options import optarch_for

# Configurations with kernels for a whole family, chosen when the library is loaded.
_FAMILIES = {"x86_64": "x86_64", "aarch64": "arm64"}


class BLIS(ConfigureMake):
    parameters = {
        "cpu_architecture": "auto",
        "enable_cblas": True,
        "enable_shared": True,
        "threading_implementation": "openmp",
    }
    shapes = {"cpu_architecture": TEXT, "threading_implementation": TEXT}

    def configure(self) -> Actions:
        threading = self.option("threading_implementation") or "no"
        if self.toolchain_option("openmp") and "openmp" not in threading:
            cause = f"toolchainopts ask for OpenMP, but threading_implementation is {threading!r}"
            raise self.error(cause, "threading_implementation", "remove one of the two")
        yield from super().configure()

    def configure_options(self) -> list[str]:
        return [
            "--enable-cblas" if self.option("enable_cblas") else "",
            "--enable-shared" if self.option("enable_shared") else "--disable-shared",
            f"--enable-threading={self.option('threading_implementation') or 'no'}",
            'CC="$CC"',
            self._configuration(),
        ]

    def _configuration(self) -> str:
        chosen = self.option("cpu_architecture") or "auto"
        if chosen != "auto" or optarch_for(self.context.settings.optarch) != "GENERIC":
            return str(chosen)
        family = _FAMILIES.get(self.part.templates.get("arch", ""), "generic")
        return "amdzen" if self.name == "AOCL-BLAS" and family == "x86_64" else family

    def search_paths(self) -> dict[str, list[str]]:
        return {HEADERS: ["include/blis"]}

    def sanity_paths(self) -> SanityPaths:
        threaded = self.option("threading_implementation") not in ("no", "single", "", False)
        library = "lib/libblis-mt" if self.name == "AOCL-BLAS" and threaded else "lib/libblis"
        files = {
            "include/blis/blis.h": True,
            "include/blis/cblas.h": self.option("enable_cblas"),
            f"{library}.a": switch_in(self.option("configopts"), "static") is not False,
            f"{library}.so": self.option("enable_shared"),
        }
        return [name for name, expected in files.items() if expected], []
