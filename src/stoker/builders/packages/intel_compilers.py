"""Intel's oneAPI compilers for C, C++ and Fortran."""

from pathlib import Path
from typing import Any

from stoker.builders import HEADERS, AddPath, Asking, Change, Probe, SanityPaths, at_least, exists
from stoker.builders.generic.intel_base import FreeIntelProduct


class IntelCompilers(FreeIntelProduct):
    @property
    def home(self) -> str:
        return self.folder_of("compiler") + ("" if at_least(self.version, "2024") else "/linux")

    def programs(self) -> list[str]:
        """Below bin. The classic compilers were dropped one by one."""
        oneapi = ["dpcpp", "icx", "icpx", "ifx"]
        if not at_least(self.version, "2024"):
            return ["intel64/icc", "intel64/icpc", "intel64/ifort", *oneapi]
        return oneapi if at_least(self.version, "2025") else [*oneapi, "ifort"]

    def search_paths(self) -> dict[str, Any]:
        home, tbb = self.home, self.folder_of("tbb")
        libraries = [f"{home}/lib", f"{home}/lib/x64", f"{home}/compiler/lib/intel64_lin", f"{tbb}/lib/intel64/gcc4.8"]
        return {
            "PATH": [f"{home}/bin", f"{home}/bin/intel64"],
            HEADERS: f"{tbb}/include",
            "LD_LIBRARY_PATH": libraries,
            "LIBRARY_PATH": libraries,
            "MANPATH": [f"{self.folder_of('compiler')}/documentation/en/man/common", f"{home}/share/man"],
            "OCL_ICD_FILENAMES": [f"{home}/lib/x64/libintelocl.so", f"{home}/lib/libintelocl.so"],
            "TBBROOT": tbb,
        }

    def module_changes(self) -> Asking[list[Change]]:
        """These compilers don't know that Debian keeps some of the C library's headers in a folder for the machine."""
        changes = yield from super().module_changes()
        if machine := (yield Probe("gcc -print-multiarch", None)):
            headers = Path(self.settings.sysroot or "/", "usr/include", machine)
            if (yield from exists(headers, "dir")):
                changes.append(AddPath("CPATH", str(headers), append=True))
        return changes

    def sanity_paths(self) -> SanityPaths:
        return [f"{self.home}/bin/{name}" for name in self.programs()], [self.home]

    def sanity_commands(self) -> list[str]:
        return [f"{Path(name).name} --version" for name in self.programs()]
