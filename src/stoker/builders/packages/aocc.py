"""AMD's Clang and Flang, which must be told to use the stack's GCC and not the system's."""

from pathlib import Path

from stoker.builders import (
    Actions,
    Move,
    PackedBinary,
    Parameter,
    SanityPaths,
    Write,
    at_least,
    leading,
    matches,
    quoted,
)

_WITH_GCC = """\
#!/bin/bash
# Its name tells the compiler which language is meant.
exec -a "$0" {real} {option} "$@"
"""
_CLANG_OF = {"3.2": "13.0.0", "4.0": "14.0.6", "4.1": "16.0.3", "4.2": "16.0.3", "5.0": "17.0.6", "5.1": "17.0.6"}
_TOOLS = "lld llvm-ar llvm-as llvm-config llvm-link llvm-nm llvm-symbolizer opt scan-build scan-view"


class AOCC(PackedBinary):
    clangversion = Parameter[str | None](None)

    parameters = {"prepend_to_path": []}

    eula = "AOCC"
    oldest = "3.2"

    @property
    def clang(self) -> str:
        if not (version := self.clangversion or _CLANG_OF.get(leading(self.version, 2))):
            raise self.error(f"AOCC {self.version} needs clangversion, the version of Clang that it is based on")
        return version

    def drivers(self) -> list[str]:
        return ["clang", "clang++", f"clang-{leading(self.clang, 1)}", "clang-cpp", "flang"]

    def post_install(self) -> Actions:
        """Clang reads options from files beside it since version 16. Flang, and older ones, need a wrapper."""
        if not (gcc := self.dependency("GCCcore")):
            raise self.error("AOCC needs GCCcore, as its toolchain or as a dependency", "toolchain")
        if gcc.is_host:
            return
        programs, wrapped = self.install_dir / "bin", f"clang-{leading(self.clang, 1)}"
        if at_least(self.clang, "16"):
            wrapped = "flang"
            for folder in (yield from matches(f"lib/gcc/{self.arch}-*/{gcc.version}", gcc.root, "dir", guess=True))[:1]:
                for name in ("clang", "clang++", "clang-cpp"):
                    yield Write(programs / f"{name}.cfg", f"--gcc-install-dir={folder}")
        real = programs / f"{wrapped}.orig"
        yield Move(programs / wrapped, real)
        script = _WITH_GCC.format(real=quoted(real), option=quoted(f"--gcc-toolchain={gcc.root}"))
        yield Write(programs / wrapped, script, executable=True)

    def module_variables(self) -> dict[str, Path]:
        return {"AOCChome": self.install_dir, "ASAN_SYMBOLIZER_PATH": self.install_dir / "bin/llvm-symbolizer"}

    def sanity_paths(self) -> SanityPaths:
        own = f"lib/clang/{leading(self.clang, 1) if at_least(self.clang, '16') else self.clang}"
        files = [f"bin/{name}" for name in ("clang", "clang++", "flang", *_TOOLS.split())]
        files += ["include/clang-c/Index.h", "include/llvm-c/Core.h", "lib/libclang.so", "lib/libomp.so"]
        return [*files, f"{own}/include/omp.h", f"{own}/include/stddef.h"], ["include/llvm", f"{own}/lib", "lib32"]

    def sanity_commands(self) -> list[str]:
        return [
            *(f"{name} --help" for name in self.drivers()),
            "llvm-config --cxxflags",
            "echo '#include <iostream>\nint main() { std::cout << 1; }' > check.cpp && clang++ check.cpp -o check_cpp",
            "echo end > check.f90 && flang check.f90 -o check_f90",
        ]

    def sanity(self) -> Actions:
        if (gcc := self.dependency("GCCcore")) and not gcc.is_host:
            for name in self.drivers():
                done = yield self.run(quoted(self.install_dir / "bin" / name), "-v", check=False)
                if f"Selected GCC installation: {gcc.root}/" not in done.output and not self.context.dry_run:
                    raise self.error(f"{name} does not use the GCC in {gcc.root}", hint=f"see what `{name} -v` prints")
