"""Boost, and its parts for MPI and Python."""

import re
from pathlib import Path

from stoker.builders import (
    CORES,
    Actions,
    Builder,
    Link,
    Parameter,
    Probe,
    Run,
    SanityPaths,
    Step,
    Substitute,
    Write,
    at_least,
    leading,
    matches,
    quoted,
    words,
)

_TOOLSETS = {"GCC": "gcc", "Intel": "intel-linux", "LLVM": "clang", "ROCm": "clang", "NVHPC": "pgi"}
_ARCH_TAGS = {"x86_64": "-x64", "aarch64": "-a64", "ppc64le": "-p64", "ppc64": "-p64", "riscv64": "-r64"}
_THREADED_TAG = re.compile(r"-mt(-[a-z]\d\d)?(?=\.)")


class Boost(Builder):
    """bootstrap.sh builds b2, which builds the libraries."""

    oldest = "1.47"  # the first with b2
    ignores = ["mpi_launcher"]  # for Cray's toolchains

    boost_mpi = Parameter[bool](False)
    build_toolset = Parameter[str]("")
    mpi_launcher = Parameter[str]("")
    only_python_bindings = Parameter[bool](False)
    single_threaded = Parameter[bool | None](None)  # None, here and for the layout: from 1.69 on
    tagged_layout = Parameter[bool | None](None)
    toolset = Parameter[str]("")
    use_glibcxx11_abi = Parameter[bool | None](None)

    def _is_tagged(self) -> bool:
        return at_least(self.version, "1.69") if self.tagged_layout is None else self.tagged_layout

    def _also_single_threaded(self) -> bool:
        if self.single_threaded and not self._is_tagged():
            cause = "without tags, the single-threaded libraries would overwrite the others"
            raise self.error(cause, "single_threaded", "set tagged_layout = True")
        usual = self._is_tagged() and at_least(self.version, "1.69")
        return usual if self.single_threaded is None else self.single_threaded

    def _bootstrap_toolset(self) -> str:
        return self.toolset or _TOOLSETS[self.toolchain.compiler.family]

    def _b2_toolset(self) -> str:
        return self.build_toolset or self._bootstrap_toolset().removesuffix("-linux")

    def configure(self) -> Actions:
        if self.boost_mpi and not self.mpi:
            raise self.error(
                "Boost.MPI needs an MPI library", "boost_mpi", "choose a toolchain with MPI, such as gompi"
            )
        toolset = self._bootstrap_toolset()
        yield self.run_step("config", "./bootstrap.sh", *map(quoted, [f"--with-toolset={toolset}", self._prefix()]))
        # Or b2 would take the toolset's usual command, and not $CXX.
        yield Substitute(self.start_dir / "project-config.jam", ((re.escape(f"using {toolset} ;"), ""),))
        compiler = self.env.get("CXX", self.toolchain.compiler.cxx)
        program = yield Probe(f"command -v {quoted(compiler)}", placeholder=compiler)
        lines = [f"using {self._b2_toolset()} : : {program or compiler} ;"]
        if self.boost_mpi and self.mpi:
            lines.append(f"using mpi : {self.env.get('MPICXX', self.mpi.cxx)} ;")
        yield Write(self.start_dir / "user-config.jam", "\n".join(lines) + "\n")

    def _prefix(self) -> str:
        return f"--prefix={self.install_dir}"

    def _b2(self, step: Step, target: str = "") -> Run:
        abi = self.use_glibcxx11_abi is not None and f"-D_GLIBCXX_USE_CXX11_ABI={self.use_glibcxx11_abi:d}"
        flags = {"cxxflags": words(self.env.get("CXXFLAGS"), abi), "linkflags": self.env.get("LDFLAGS")}
        options = [self._prefix(), "--user-config=user-config.jam", f"toolset={self._b2_toolset()}"]
        options += [f"{name}={value}" for name, value in flags.items() if value]
        for name in ("bzip2", "zlib"):
            if (found := self.dependency(name)) and not found.is_host:
                options += [
                    f"-s{name.upper()}_INCLUDE={found.root}/include",
                    f"-s{name.upper()}_LIBPATH={found.root}/lib",
                ]
        options += ["--with-python"] * self.only_python_bindings
        options += ["threading=single,multi" if self._also_single_threaded() else "threading=multi"]
        options += ["--layout=tagged" if self._is_tagged() else "--layout=system"]
        is_chosen = self.only_python_bindings or "--with-libraries" in self.option("configopts")
        options += ["--without-mpi"] * (not self.boost_mpi and not is_chosen)  # b2 takes --with or --without
        return self.run_step(step, "./b2", *map(quoted, options), target, f"-j {CORES}")

    def build(self) -> Actions:
        yield self._b2("build")

    def install(self) -> Actions:
        """The names without tags lead to the threaded libraries."""
        yield self._b2("install", "install")
        if self._is_tagged():
            for library in (yield from matches("lib/lib*-mt*", self.install_dir)):
                if (plain := _THREADED_TAG.sub("", library.name)) != library.name:
                    yield Link(library.with_name(plain), library.name)

    def module_variables(self) -> dict[str, Path]:
        return {} if self.only_python_bindings else {"BOOST_ROOT": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        python = self.dependency("Python")
        if self.only_python_bindings:
            release = leading(python.version, 2).replace(".", "") if python else ""
            release = release if at_least(self.version, "1.67") else release[:1].replace("2", "")
            names = [f"python{release}"] if python else []
        else:
            names = ["system"] * (not at_least(self.version, "1.89"))  # since then it has only headers
            names += ["mpi"] * self.boost_mpi
        if self._is_tagged():
            tag = "-mt" + (_ARCH_TAGS.get(self.arch, "") if at_least(self.version, "1.66") else "")
            names += [name + tag for name in names + ["thread"] * (not self.only_python_bindings)]
        return [f"lib/libboost_{name}.so" for name in names], ["include/boost"]
