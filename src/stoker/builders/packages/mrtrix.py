"""MRtrix 3, which has build scripts of its own and no way to install."""

from typing import Any

from stoker.builders import CORES, Actions, Builder, Copy, SanityPaths, SetEnv


class MRtrix(Builder):
    parameters = {"unpack_options": "--strip-components=1"}
    oldest = "3.0"

    def configure(self) -> Actions:
        yield SetEnv({"QMAKE_CXX": self.env.get("CXX")})
        yield self.run_step("config", "python configure -verbose")

    def build(self) -> Actions:
        yield self.run_step("build", "python build -verbose", env={"NUMBER_OF_PROCESSORS": CORES})

    def install(self) -> Actions:
        for folder in ("bin", "lib"):
            yield Copy(self.start_dir / folder, self.install_dir / folder)

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": ["scripts"], "PYTHONPATH": ["lib"]}

    def sanity_paths(self) -> SanityPaths:
        return ["lib/libmrtrix.so"], ["bin"]

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import mrtrix3'"]
