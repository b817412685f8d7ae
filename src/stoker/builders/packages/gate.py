"""GATE 9, with its two tools for clusters."""

from typing import Any

from stoker.builders import Actions, ChangeDir, CMakeMake, Options, Parameter, SanityPaths, quoted

_TOOLS = ("cluster_tools/filemerger", "cluster_tools/jobsplitter")


class GATE(CMakeMake):
    parameters = {"separate_build_dir": False}
    oldest = "7"

    default_platform = Parameter[str]("openPBS")

    def build_options(self) -> Options:
        platform = quoted(f'"{self.default_platform}"')  # make hands it to a shell
        return {
            **{name: self.env.get(name) for name in ("CC", "CFLAGS", "CXX")},
            "CXXFLAGS": f"{self.env.get('CXXFLAGS', '')} -DGC_DEFAULT_PLATFORM={platform}",
            "LD": self.env.get("CXX"),
        }

    def install_options(self) -> Options:
        return {"PREFIX": self.install_dir}

    def build(self) -> Actions:
        for folder in (self.work_dir, *(self.start_dir / tool for tool in _TOOLS)):
            yield ChangeDir(folder)
            yield from super().build()

    def install(self) -> Actions:
        for folder in (self.work_dir, *(self.start_dir / tool for tool in _TOOLS)):
            yield ChangeDir(folder)
            yield from super().install()

    def search_paths(self) -> dict[str, Any]:
        return {"LD_LIBRARY_PATH": {"paths": "cluster_tools/jobsplitter/lib", "var_type": "PATH_WITH_TOP_FILES"}}

    def module_variables(self) -> dict[str, str]:
        """gjs puts the program's name right behind the second."""
        return {"GATEHOME": str(self.install_dir), "GC_GATE_EXE_DIR": f"{self.install_dir}/bin/"}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/Gate", "bin/gjm", "bin/gjs"], []

    def sanity_commands(self) -> list[str]:
        return [f"gjs -h | grep -F {quoted(f'This executable is compiled with {self.default_platform} as default')}"]
