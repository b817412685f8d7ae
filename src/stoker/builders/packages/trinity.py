"""Trinity, which is built where it will stay."""

from typing import Any

from stoker.builders import Actions, Builder, Parameter, Remove, SanityPaths

_PROGRAMS = {
    "Chrysalis": "BubbleUpClustering Chrysalis CreateIwormFastaBundle GraphFromFasta QuantifyGraph ReadsToTranscripts",
    "Inchworm": "FastaToDeBruijn fastaToKmerCoverageStats inchworm",
}


class Trinity(Builder):
    parameters = {"buildininstalldir": True, "RSEMmod": False, "bwapluginver": None}
    ignores = ["RSEMmod", "bwapluginver"]  # later versions have neither
    withsampledata = Parameter[bool](False)

    oldest = "2.9.0"

    @property
    def folder(self) -> str:
        return f"trinityrnaseq-v{self.version}"

    def install(self) -> Actions:
        compiler = "intel" if self.toolchain.compiler.family == "Intel" else "gcc"
        yield self.run("make all plugins", f"TRINITY_COMPILER={compiler}")
        if not self.withsampledata:
            yield Remove(self.start_dir / "sample_data")

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [self.folder], "TRINITY_HOME": [self.folder]}

    def sanity_paths(self) -> SanityPaths:
        programs = [f"{self.folder}/{part}/bin/{name}" for part, names in _PROGRAMS.items() for name in names.split()]
        return programs, [f"{self.folder}/util"]

    def sanity_commands(self) -> list[str]:
        return ["Trinity --version | grep 'Trinity version'"]
