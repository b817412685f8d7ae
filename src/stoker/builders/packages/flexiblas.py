"""FlexiBLAS."""

import shlex

from stoker.builders import (
    HEADERS,
    Actions,
    CMakeMake,
    Options,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    Step,
    Write,
    words,
)

# By package, where they aren't just its name: FlexiBLAS's name for the back end, and the libraries to link.
_BACKENDS = {
    "AOCL-BLAS": ("AOCL_mt", "blis-mt"),
    "NVPL": ("NVPL", "nvpl_blas_lp64_gomp;nvpl_lapack_lp64_gomp"),
}
_FROM_IMKL = {"IMKL": "gnu_thread", "IMKL_SEQ": "sequential"}  # the imkl module brings these libraries


class FlexiBLAS(CMakeMake):
    parameters = {"runtest": "test"}
    backends = Parameter[list[str]]([])
    blas_auto_detect = Parameter[bool](False)
    enable_lapack = Parameter[bool](True)
    flexiblas_default = Parameter[str]("")

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        linked = any(dependency.name == "imkl" for dependency in recipe.dependencies)
        return "no support for FlexiBLAS with imkl as a dependency" if linked else None

    def _packages(self) -> list[str]:
        dependencies = self.recipe.dependencies
        return self.backends or [other.name for other in dependencies if not other.build_only]

    def _backends(self) -> dict[str, str]:
        return dict(_BACKENDS.get(name, (name, name.lower())) for name in self._packages() if name != "imkl")

    def definitions(self) -> Options:
        declared = {"imkl", *(dependency.name for dependency in self.recipe.dependencies)}
        if absent := [name for name in self._packages() if name not in declared]:
            hint = "add it to `dependencies` or `builddependencies`"
            raise self.error(f"the back end {absent[0]} is not a dependency", "backends", hint)
        backends = self._backends()
        default = self.flexiblas_default or next(iter(self._packages()), "NETLIB")
        return {
            "BLAS_AUTO_DETECT": self.blas_auto_detect,
            "LAPACK": self.enable_lapack,
            "FLEXIBLAS_DEFAULT": _BACKENDS.get(default, (default,))[0],
            "EXTRA": list(backends) or None,
            **{f"{name}_LIBRARY": libraries for name, libraries in backends.items()},
        }

    def before_step(self, step: Step) -> str:
        """The tests load the libraries that were just built."""
        found = f'export LD_LIBRARY_PATH="{self.work_dir}/lib:{self.work_dir}/lib64:$LD_LIBRARY_PATH" &&'
        return words(step == "test" and found, super().before_step(step))

    def install(self) -> Actions:
        yield from super().install()
        if "imkl" in self._packages():
            text = "".join(f"[{name}]\nlibrary = libflexiblas_imkl_{kind}.so\n" for name, kind in _FROM_IMKL.items())
            yield Write(self.install_dir / "etc/flexiblasrc.d/imkl.conf", text)

    def search_paths(self) -> dict[str, list[str]]:
        return {HEADERS: ["include/flexiblas"]}

    def optional_plugins(self) -> list[str]:
        """Without RPATH, a back end that is a build dependency is found only once a user loads it."""
        unloaded = [other.name for other in self.recipe.dependencies if other.build_only]
        names = [_BACKENDS.get(name, (name,))[0].lower() for name in self._packages() if name in unloaded]
        files = [f"{folder}/flexiblas/libflexiblas_{name}.so" for name in names for folder in ("lib", "lib64")]
        return [] if self.settings.rpath else files

    def sanity_paths(self) -> SanityPaths:
        headers = ["cblas", "flexiblas_api", "flexiblas_mgmt"]
        plugins = ["hook_dummy", "hook_profile", *map(str.lower, self._backends())]
        if self.enable_lapack:
            headers.append("lapack")
            plugins.append("fallback_lapack")
        files = [f"include/flexiblas/{name}.h" for name in headers]
        files += [f"lib/flexiblas/libflexiblas_{name}.so" for name in plugins]
        files += [f"lib/libflexiblas{name}.so" for name in ("", "_api", "_mgmt")]
        return ["bin/flexiblas", "etc/flexiblasrc", *files], ["etc/flexiblasrc.d", "share/man"]

    def sanity_commands(self) -> list[str]:
        listed = [f"flexiblas list | grep {shlex.quote(name.upper())}" for name in self._backends()]
        return ["flexiblas --help", "flexiblas list", *listed]
