"""ELPA."""

from stoker.builders import (
    Actions,
    ConfigureMake,
    Expanded,
    Options,
    Parameter,
    Probe,
    SanityPaths,
    SetEnv,
    cuda_capabilities,
)
from stoker.builders.numerics.suites import allow_ranks

# By CPU feature, the kernels that need it. configure turns most of them on unless it is told not to.
_KERNELS = {"avx": ["avx"], "avx2": ["avx2"], "avx512f": ["avx512"], "vsx": ["vsx"], "sse4_2": ["sse", "sse-assembly"]}
_USUAL = {"x86_64": "sse4_2 avx avx2"}  # for a dry run


class ELPA(ConfigureMake):
    """With OpenMP it is a library of another name, so there are two builds."""

    caution_without_gpus = "ELPA needs one CUDA compute capability; give --cuda-compute-capabilities"

    auto_detect_cpu_features = Parameter[bool](True)
    use_avx = Parameter[bool | None](None)  # None: if the CPU has it
    use_avx2 = Parameter[bool | None](None)
    use_avx512f = Parameter[bool | None](None)
    use_sse4_2 = Parameter[bool | None](None)
    use_vsx = Parameter[bool | None](None)
    with_generic_kernel = Parameter[bool](True)
    with_shared = Parameter[bool](True)
    with_single = Parameter[bool](True)

    cpu_features: tuple[str, ...] = ()

    def variants(self) -> list[str]:
        return ["without OpenMP", "with OpenMP"] if self.toolchain_option("openmp") else [""]

    def configure(self) -> Actions:
        compiler = self.toolchain.compiler
        yield SetEnv({"CPP": "cpp" if compiler.family in ("GCC", "Intel") else f"{compiler.c} -E"})
        if self.auto_detect_cpu_features and not self.for_any_cpu:
            flags = yield Probe("grep -m1 -E '^(flags|Features)' /proc/cpuinfo", _USUAL.get(self.arch))
            self.cpu_features = (*(flags or "").split(), *["vsx"] * (self.arch == "ppc64le"))
        yield from super().configure()

    def configure_options(self) -> Options:
        with_mpi = bool(self.toolchain_option("usempi"))
        options: dict[str, object] = {
            "--enable-openmp": self.variant == 1,
            "--with-pic": bool(self.toolchain_option("pic")) or None,
            "--enable-shared": self.with_shared or None,
            "--enable-generic": self.with_generic_kernel or None,
            "--enable-single-precision": self.with_single or None,
        }
        for feature, kernels in _KERNELS.items():
            wish = self.option(f"use_{feature}")
            options |= {f"--enable-{name}": feature in self.cpu_features if wish is None else wish for name in kernels}
        options["--with-mpi"] = "yes" if with_mpi else "no"
        options["LIBS"] = Expanded("$LIBSCALAPACK" if with_mpi else "$LIBLAPACK")
        return {**options, **self._gpu_options()}

    def _gpu_options(self) -> Options:
        if not (cuda := self.dependency("CUDA")):
            return {}
        if len(capabilities := cuda_capabilities(self.context)) != 1:
            cause = f"ELPA is built for one CUDA compute capability, and {len(capabilities)} are given"
            raise self.error(cause, "cuda_compute_capabilities", "name one with --cuda-compute-capabilities")
        return {
            "--enable-nvidia-gpu": True,
            "--with-cuda-path": cuda,
            "--with-cuda-sdk-path": cuda,
            "--with-NVIDIA-GPU-compute-capability": f"sm_{capabilities[0].replace('.', '')}",
            "--enable-nvidia-sm80-gpu": capabilities[0] == "8.0" or None,
        }

    def build_options(self) -> Options:
        return {"V": 1}

    def test(self) -> Actions:
        yield from allow_ranks(self)
        yield from super().test()

    def sanity_paths(self) -> SanityPaths:
        files = []
        serial = "elpa" if self.toolchain_option("usempi") else "elpa_onenode"
        for name in (serial, f"{serial}_openmp")[: len(self.variants())]:
            headers = f"include/{name}-{self.version}"
            files += [f"{headers}/elpa/elpa.h", f"{headers}/modules/elpa.mod", f"lib/lib{name}.a"]
            files += [f"lib/lib{name}.so"] * self.with_shared
        return files, ["bin", "lib/pkgconfig"]
