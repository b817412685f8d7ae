"""The libraries of a newer NVIDIA driver, with which a newer CUDA runs on an older driver's kernel module."""

from typing import Any

from stoker.builders import (
    Actions,
    Binary,
    Copy,
    Link,
    Parameter,
    Probe,
    SanityPaths,
    at_least,
    leading,
    quoted,
)


class CUDAcompat(Binary):
    ignores = ["extract_sources", "install_cmd", "install_cmds", "staged_install"]
    compatible_driver_versions = Parameter[list[str]]([])
    nv_version = Parameter[str]("")

    parameters = {"prepend_to_path": []}

    eula = "NVIDIA-driver"

    def libraries(self) -> list[str]:
        names = {"cuda": "0", "nvidia-ptxjitcompiler": "0", "nvidia-nvvm": "11.5", "cudadebugger": "11.8"}
        return [f"lib{name}.so" for name, since in names.items() if at_least(self.version, since)]

    def unpack(self) -> Actions:
        if not (self.nv_version and self.part.sources):
            raise self.error("CUDAcompat needs nv_version, and that driver's installer as its source", "nv_version")
        installer = quoted(self.context.files[self.part.sources[0]])
        scratch, target = quoted(self.build_dir / "tmp"), quoted(self.build_dir / "extracted")
        yield self.run(f"/bin/sh {installer} --extract-only --tmpdir={scratch} --target {target}")

    def install(self) -> Actions:
        for name in self.libraries():
            file, folder = f"{name}.{self.nv_version}", self.install_dir / "lib"
            yield Copy(self.build_dir / "extracted" / file, folder / file)
            yield Link(folder / f"{name}.1", file)
            yield Link(folder / name, f"{name}.1")
            if name == "libnvidia-nvvm.so":
                yield Link(folder / f"{name}.4", file)  # the name by which libcuda loads it

    def test(self) -> Actions:
        """With `runtest`, this machine's driver must be one that the libraries go with."""
        if not self.option("runtest"):
            return
        query = "nvidia-smi --query-gpu=driver_version --format=csv,noheader"
        if not (answer := (yield Probe(query, next(iter(self.compatible_driver_versions), None)))):
            raise self.error("the test needs an NVIDIA driver, and nvidia-smi finds none", "runtest")
        driver = answer.split()[0]
        oldest = {leading(version, 1): version for version in self.compatible_driver_versions}.get(leading(driver, 1))
        if not (oldest and at_least(driver, oldest)):
            hint = f"it goes with these, and later ones of their branches: {', '.join(self.compatible_driver_versions)}"
            raise self.error(f"{self.name} does not go with the driver {driver}", "compatible_driver_versions", hint)
        libraries = quoted(self.build_dir / "extracted")
        yield self.run(f"ldconfig -n {libraries} && LD_LIBRARY_PATH={libraries} nvidia-smi", tests=True)

    def search_paths(self) -> dict[str, Any]:
        """Programs must go on linking with CUDA's stubs, or they would be tied to this driver."""
        return {**super().search_paths(), "LIBRARY_PATH": None}

    def sanity_paths(self) -> SanityPaths:
        return [f"lib/{name}" for name in self.libraries()], ["lib"]
