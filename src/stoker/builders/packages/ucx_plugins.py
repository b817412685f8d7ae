"""UCX's plug-ins for GPUs, as a module on top of UCX."""

import re

from stoker.builders import (
    Actions,
    Asking,
    Change,
    ConfigureMake,
    Options,
    Probe,
    SanityPaths,
    SetVariable,
    Step,
    words,
)

# By dependency: configure's name for it, and the plug-ins that it adds to each of UCX's frameworks.
_PLUGINS = {
    "CUDA": ("cuda", {"ucm": "cuda", "uct": "cuda", "ucx_perftest": "cuda"}),
    "GDRCopy": ("gdrcopy", {"uct_cuda": "gdrcopy"}),
    "ROCm": ("rocm", {"ucm": "rocm", "uct": "rocm", "ucx_perftest": "rocm"}),
}
_NOT_FOR_RELEASE = ("doxygen-doc", "logging", "debug", "assertions", "params-check")


class UCXPlugins(ConfigureMake):
    """The recipes patch UCX so that variables can add to the plug-ins that it loads."""

    ignores = ["build_cmd", "build_cmd_targets", "install_cmd"]

    def _plugins(self) -> list[tuple[str, str]]:
        return [pair for name, (_, added) in _PLUGINS.items() if self.dependency(name) for pair in added.items()]

    def _folders(self) -> list[str]:
        kinds = [_PLUGINS[name][0] for name in ("CUDA", "ROCm") if self.dependency(name)]
        return [f"src/{part}/{kind}" for kind in kinds for part in ("uct", "ucm", "tools/perf")]

    def before_step(self, step: Step) -> str:
        return words(super().before_step(step), step == "config" and "autoreconf -i &&")

    def prepare(self) -> Actions:
        if not self._folders():
            raise self.error("there is no plug-in to build", "dependencies", "add CUDA or ROCm to `dependencies`")
        yield from super().prepare()

    def configure_options(self) -> Options:
        found = [(option, self.dependency(name)) for name, (option, _) in _PLUGINS.items()]
        return {
            "--enable-optimizations": True,
            "--with-java": False,
            "--libdir": self.install_dir,
            **{f"--enable-{name}": False for name in _NOT_FOR_RELEASE},
            **{f"--with-{option}": dependency and dependency.root for option, dependency in found},
        }

    def build(self) -> Actions:
        for folder in self._folders():
            options = self.step_options("build", {"V": 1})
            yield self.make_in_parallel(self.before_step("build"), "make", f"-C {folder}", options)

    def install(self) -> Actions:
        for folder in self._folders():
            yield self.run_step("install", f"make -C {folder} install")

    def module_changes(self) -> Asking[list[Change]]:
        """A variable replaces the list that UCX was built with, so it starts with that."""
        if (built := (yield Probe("ucx_info -b", placeholder=""))) is None:
            raise self.error("`ucx_info -b` failed", "dependencies", "the plug-ins need UCX of the same version")
        lists = dict(re.findall(r'^#define\s+(\w+)_MODULES\s+"(.*)"', built, re.MULTILINE))
        changed: dict[str, str] = {}
        for framework, plugin in self._plugins():
            changed[framework] = f"{changed.get(framework) or lists.get(framework, '')}:{plugin}"
        return [SetVariable(f"EB_UCX_{framework}_MODULES", value) for framework, value in changed.items()]

    def search_paths(self) -> dict[str, list[str]]:
        return {"UCX_MODULE_DIR": ["ucx"]}

    def sanity_paths(self) -> SanityPaths:
        return [f"ucx/lib{framework}_{plugin}.so" for framework, plugin in self._plugins()], []

    def sanity_commands(self) -> list[str]:
        return ["ucx_info -d"]
