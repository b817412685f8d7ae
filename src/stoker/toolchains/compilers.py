"""The compilers, each a record of its names, commands and flags. A new one goes here, and into `table.py`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from stoker.toolchains.optarch import GENERIC, NO_FLAGS, optarch_for

ToolchainOptions = Mapping[str, Any]
Flags = Mapping[str, str]  # by the entry of `toolchainopts` that asks for them


class CpuFlags(NamedTuple):
    native: str  # for this CPU
    generic: str  # for any CPU of its kind


class Compiler(Struct, frozen=True, kw_only=True):
    family: str  # GCC, Intel, LLVM, NVHPC or ROCm, as --optarch names it
    packages: tuple[str, ...]  # those that hold it and its runtime libraries, the lowest first
    c: str
    cxx: str
    fortran: str
    other_commands: tuple[str, ...] = ()  # further names by which builds call it to link
    fortran_runtime: tuple[str, ...]  # the libraries that a C program needs to call Fortran
    thread_runtime: tuple[str, ...] = ("pthread",)  # those that a threaded library needs
    usual_libraries: tuple[str, ...] = ("m", "pthread")  # $LIBS
    linker_query: str  # a command that prints the linker that it would start; without one, it is wrapped itself

    levels: Flags  # the first option that is set wins; "defaultopt" holds if none is
    precisions: Flags  # likewise, with "defaultprec"
    flags: Flags  # for every language
    fortran_flags: Flags
    c_flags: Flags = {}  # and for C++
    on_by_default: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # the entries of `toolchainopts` that choose among its commands
    not_for_fortran: tuple[str, ...] = ()  # the flags that its Fortran compiler refuses
    vectorize: str
    no_vectorize: str
    vectorized_levels: tuple[str, ...] = ()  # those that get `vectorize` unasked
    openmp: str
    no_openmp: str = ""
    standard: str = "-std={}"
    cpus: Mapping[str, CpuFlags]  # by machine
    x86_only: tuple[str, ...] = ()  # the flags above that it refuses on other machines

    @property
    def drivers(self) -> tuple[str, ...]:
        """Every command by which it links."""
        return tuple(dict.fromkeys((self.c, self.cxx, self.fortran, *self.other_commands)))

    @property
    def switches(self) -> tuple[str, ...]:
        """The entries of `toolchainopts` that it has flags for."""
        return (*self.levels, *self.precisions, *self.flags, *self.fortran_flags, *self.c_flags, *self.choices)

    def commands(self, options: ToolchainOptions) -> dict[str, str]:
        """By the variable that names each."""
        return by_variable(self.c, self.cxx, self.fortran, options)

    def optarch(self, setting: str) -> str:
        """What `--optarch` asks of this compiler: GENERIC, flags, NO_FLAGS, or nothing for this CPU."""
        return optarch_for(setting, self.family)

    def target_flags(self, options: ToolchainOptions, setting: str, machine: str) -> str:
        """A recipe's own flags come first, then GENERIC, which holds even for a recipe that turns `optarch` off."""
        cpu = self.cpus.get(machine, CpuFlags("", ""))
        own, site = options.get("optarch", True), self.optarch(setting)
        if own and isinstance(own, str):
            return _dashed(own)
        if site == GENERIC:
            return cpu.generic
        if not own or site == NO_FLAGS:
            return ""
        return _dashed(site) if site else cpu.native


def by_variable(c: str, cxx: str, fortran: str, options: ToolchainOptions) -> dict[str, str]:
    return {"CC": c, "CXX": c if options.get("cciscxx") else cxx, "F77": fortran, "F90": fortran, "FC": fortran}


def _dashed(flags: str) -> str:
    return flags if flags.startswith("-") else f"-{flags}"


GCC = Compiler(
    family="GCC",
    packages=("GCCcore", "GCC"),
    c="gcc",
    cxx="g++",
    fortran="gfortran",
    other_commands=("cc", "c++"),
    fortran_runtime=("gfortran",),
    linker_query="gcc -print-prog-name=ld",
    levels={"noopt": "-O0", "lowopt": "-O1", "defaultopt": "-O2", "opt": "-O3"},
    precisions={
        "strict": "-mieee-fp -mno-recip",
        "precise": "-mno-recip",
        "defaultprec": "-fno-math-errno",
        "loose": "-fno-math-errno -mrecip -mno-ieee-fp",
        "veryloose": "-fno-math-errno -mrecip=all -mno-ieee-fp",
    },
    flags={
        "debug": "-g",
        "ieee": "-mieee-fp -fno-trapping-math",
        "loop": "",  # EasyBuild takes these two, and sets no flag
        "lto": "",
        "pic": "-fPIC",
        "shared": "-shared",
        "static": "-static",
        "unroll": "-funroll-loops",
        "verbose": "-v",
    },
    fortran_flags={"i8": "-fdefault-integer-8", "r8": "-fdefault-real-8 -fdefault-double-8", "f2c": "-ff2c"},
    vectorize="-ftree-vectorize",
    no_vectorize="-fno-tree-vectorize",
    vectorized_levels=("defaultopt",),  # -O3 vectorises anyway
    openmp="-fopenmp",
    cpus={
        "x86_64": CpuFlags("-march=native", "-march=x86-64 -mtune=generic"),
        "aarch64": CpuFlags("-mcpu=native", "-mcpu=generic -mtune=generic"),
        "ppc64le": CpuFlags("-mcpu=native", "-mcpu=powerpc64le"),
        "ppc64": CpuFlags("-mcpu=native", "-mcpu=powerpc64"),
        "riscv64": CpuFlags("", "-march=rv64gc -mabi=lp64d"),
    },
    x86_only=("-mieee-fp", "-mno-ieee-fp", "-mno-recip", "-mrecip", "-mrecip=all"),
)

USUAL_FLAGS = {"debug": "-g", "pic": "-fPIC", "shared": "-shared", "static": "-static"}

LLVM = Compiler(
    family="LLVM",
    packages=("GCCcore", "LLVM", "llvm-compilers"),
    c="clang",
    cxx="clang++",
    fortran="flang",
    fortran_runtime=(),
    linker_query="clang -print-prog-name=ld",
    levels=GCC.levels,
    precisions={
        "strict": "-fno-fast-math",
        "precise": "-fno-unsafe-math-optimizations",
        "defaultprec": "",
        "loose": "-ffast-math -fno-unsafe-math-optimizations",
        "veryloose": "-ffast-math",
    },
    flags={
        **USUAL_FLAGS,
        "unroll": "-funroll-loops",
        "verbose": "-v",
        "lld_undefined_version": "-Wl,--undefined-version",
        "ieee": "",  # it is the default
        "basic-block-vectorize": "",  # EasyBuild takes these two, and sets no flag
        "loop-vectorize": "",
    },
    fortran_flags={"i8": "-fdefault-integer-8", "r8": "-fdefault-real-8"},
    c_flags={
        "no_int_conversion_error": "-Wno-error=int-conversion",
        "no_unused_args": "-Wno-unused-command-line-argument",
    },
    on_by_default=("no_int_conversion_error", "no_unused_args"),
    not_for_fortran=("-fno-unsafe-math-optimizations", "-fvectorize", "-fno-vectorize"),
    vectorize="-fvectorize",
    no_vectorize="-fno-vectorize",
    openmp="-fopenmp",
    cpus=GCC.cpus,
)

LLVM_21 = replace(LLVM, not_for_fortran=("-fno-unsafe-math-optimizations",))

ROCM = replace(
    LLVM,
    family="ROCm",
    packages=("GCCcore", "ROCm-LLVM", "rocm-compilers"),
    c="amdclang",
    cxx="amdclang++",
    fortran="amdflang",
    other_commands=("clang", "clang++", "flang"),
    linker_query="amdclang -print-prog-name=ld",
)

NVHPC = Compiler(
    family="NVHPC",
    packages=("GCCcore", "nvidia-compilers", "NVHPC"),
    c="nvc",
    cxx="nvc++",
    fortran="nvfortran",
    other_commands=("pgcc", "pgc++", "pgfortran"),
    fortran_runtime=(),
    thread_runtime=(),
    usual_libraries=(),
    linker_query="",
    levels=GCC.levels,
    precisions={
        "strict": "-Mnoflushz -Kieee",
        "precise": "-Mnoflushz",
        "defaultprec": "-Mflushz",
        "loose": "-Mfprelaxed",
        "veryloose": "-Mfprelaxed=div,order,intrinsic,recip,sqrt,rsqrt -Mfpapprox",
    },
    flags={"debug": "-g", "ieee": "-Kieee", **USUAL_FLAGS, "unroll": "-unroll", "verbose": "-v"},
    fortran_flags={"i8": "-i8", "r8": "-r8"},
    vectorize="-Mvect",
    no_vectorize="-Mnovect",
    openmp="-mp",
    no_openmp="-nomp",
    cpus={"x86_64": CpuFlags("-tp=host", "-tp=px"), "aarch64": CpuFlags("-tp=host", "")},
)
