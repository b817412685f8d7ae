"""A program in Go."""

import re
from pathlib import Path

from stoker.actions import CORES, Actions, Asking, Read, SetEnv
from stoker.builders.base import Builder, SanityPaths
from stoker.builders.helpers import exists, quoted
from stoker.builders.parameters import Parameter
from stoker.plan.circumstances import is_for_this_cpu
from stoker.plan.network import may_download
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

# What each level of x86-64 adds to the one before, as /proc/cpuinfo calls it.
_LEVELS = {
    "v2": "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "v3": "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
    "v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}


class GoPackage(Builder):
    forced_deps = Parameter[list[tuple[str, str]]]([], words="a list of (module, version)")
    modulename = Parameter[str]("")

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> dict[str, str]:
        return {"go get": "the modules of forced_deps"} if part.parameters.get("forced_deps") else {}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """Go downloads modules unless the sources hold them, which only the sources can tell."""
        return ("go install", *(("go build", "go test", "go mod") if part.parameters.get("modulename") else ()))

    @classmethod
    def cautions(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        if may_download(recipe.name, settings):
            return ()
        return ("with --offline, Go can use only the modules that the sources hold in vendor/",)

    def prepare(self) -> Actions:
        yield from super().prepare()
        values = {"GO111MODULE": "on", "GOBIN": str(self.install_dir / "bin"), "GOAMD64": (yield from self._level())}
        values["GOPATH"] = str(self.build_dir)
        yield SetEnv(values if may_download(self.recipe.name, self.settings) else {**values, "GOPROXY": "off"})

    def _level(self) -> Asking[str | None]:
        """An install with the system toolchain counts as fit for any CPU, in a cache too."""
        if self.arch != "x86_64" or self.recipe.toolchain.is_system:
            return None
        if not is_for_this_cpu(self.recipe, self.settings):
            named = re.search(r"x86-64-(v[234])", self.settings.optarch or "")
            return named[1] if named else "v1"
        flags, level = set(((yield Read(Path("/proc/cpuinfo"))) or "").split()), "v1"
        for name, needed in _LEVELS.items():
            if not flags.issuperset(needed.split()):
                break
            level = name
        return level

    def configure(self) -> Actions:
        """Sources from before Go had modules are made into one."""
        if (yield from exists(self.start_dir / "go.mod", guess=not self.modulename)):
            return
        if not self.modulename:
            hint = "set modulename, or set start_dir to the folder that holds go.mod"
            raise self.error(f"there is no go.mod in {self.start_dir}", "name", hint)
        yield self.run("go mod init", quoted(self.modulename))
        for module, version in self.forced_deps:
            yield self.run("go get", quoted(f"{module}@{version}"))
        yield self.run("go mod tidy")
        yield self.run("go build ./...", env={"GOMAXPROCS": CORES})

    def test(self) -> Actions:
        yield from super().test()
        if self.modulename:
            yield self.run("go test ./...", env={"GOMAXPROCS": CORES}, tests=True)

    def install(self) -> Actions:
        yield self.run_step("install", "go install -x", env={"GOMAXPROCS": CORES})

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{self.name.lower()}"], []

    def sanity_commands(self) -> list[str]:
        return [f"{self.name.lower()} --help"]
