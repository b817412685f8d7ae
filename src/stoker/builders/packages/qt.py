"""Qt 5. The recipes of Qt 6 use CMakeNinja."""

from stoker.builders import (
    CORES,
    Actions,
    ConfigureMake,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    at_least,
    quoted,
    words,
)

_PLATFORMS = {"GCC": "linux-g++", "Intel": "linux-icc", "LLVM": "linux-clang"}


class Qt(ConfigureMake):
    ignores = [
        *("build_type", "configure_cmd", "configure_cmd_prefix", "configure_without_installdir", "host_type"),
        *("prefix_opt", "tar_config_opts", "unrecognized_configure_options", "build_cmd_targets"),
    ]
    oldest = "5.8"

    check_qtwebengine = Parameter[bool](False)
    disable_advanced_kernel_features = Parameter[bool](False)
    platform = Parameter[str]("")

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return "Qt 6 is built with CMakeNinja" if at_least(part.version, "6") else super().unsupported(recipe, part)

    def configure(self) -> Actions:
        """qmake reads none of the toolchain's variables."""
        given = f"{self.option('configopts')} "
        variables = {"CC=": "CC", "CFLAGS+=": "CFLAGS", "CXX=": "CXX", "CXXFLAGS+=": "CXXFLAGS", "LFLAGS+=": "LDFLAGS"}
        kind = "-debug" if self.toolchain_option("debug") else "-release"
        yield self.run(
            self.before_step("config"),
            f"./configure -prefix {quoted(self.install_dir)}",
            given,
            not {"-debug", "-release"} & set(given.split()) and kind,
            "-platform " not in given and f"-platform {quoted(self.platform or self._usual_platform())}",
            [f"QMAKE_{setting}{quoted(self.env[name])}" for setting, name in variables.items() if self.env.get(name)],
            self.disable_advanced_kernel_features and "-no-feature-renameat2 -no-feature-getentropy",
            "-commercial" not in given.split() and "-opensource -confirm-license",  # or it would ask
        )

    def _usual_platform(self) -> str:
        if (name := _PLATFORMS.get(self.toolchain.compiler.family)) is None:
            raise self.error("Qt has no platform for this toolchain", "toolchain", "name one in `platform`")
        return f"{name}-64" if self.arch == "x86_64" and name != "linux-clang" else name

    def build(self) -> Actions:
        """Its tools run before they are installed. WebEngine calls ninja, which would take every core."""
        libraries = quoted(f"{self.start_dir}/qtbase/lib:{self.start_dir}/qtdeclarative/lib")
        before = words(self.before_step("build"), f"LD_LIBRARY_PATH={libraries}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}")
        jobs = f"-j {1 if self.core_limit() == 1 else CORES}"
        yield self.run(before, self.build_cmd, jobs, self.option("buildopts"), env={"NINJAFLAGS": jobs})

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/moc", "bin/qmake", "bin/xmlpatterns", "lib/libQt5Core.so"]
        if self.check_qtwebengine and self.arch != "ppc64le":  # Chromium has no port to it
            files += ["lib/libQt5WebEngine.so", "lib/libQt5WebEngineCore.so"]
        return files, ["include", "plugins"]
