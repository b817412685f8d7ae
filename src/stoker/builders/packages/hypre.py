"""Hypre."""

from stoker.builders import ConfigureMake, Options, SanityPaths, cuda_capabilities
from stoker.builders.numerics.libraries import library_names


class Hypre(ConfigureMake):
    def configure_options(self) -> Options:
        options: dict[str, object] = {"--with-MPI-include": self.env.get("MPI_INC_DIR") or None}
        for kind in ("BLAS", "LAPACK"):
            if names := library_names(self, kind):
                options[f"--with-{kind.lower()}-libs"] = names
                options[f"--with-{kind.lower()}-lib-dirs"] = self.env.get(f"{kind}_LIB_DIR", "")
        if self.dependency("CUDA"):
            numbers = [capability.replace(".", "") for capability in cuda_capabilities(self.context)]
            options |= {"--with-cuda": True, "--with-gpu-arch": numbers or None}
        return options

    def sanity_paths(self) -> SanityPaths:
        return [("lib/libHYPRE.a", "lib/libHYPRE.so")], ["include"]
