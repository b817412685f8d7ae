"""FFTW."""

from stoker.builders import (
    Actions,
    Asking,
    ConfigureMake,
    Options,
    Parameter,
    Probe,
    SanityPaths,
    SetEnv,
    at_least,
    switch_in,
    words,
)

# By precision: the letter in its files' names, and configure's name for it.
PRECISIONS = {
    "single": ("f", "single"),
    "double": ("", ""),
    "long_double": ("l", "long-double"),
    "quad": ("q", "quad-precision"),
}
# By CPU feature: configure's name for it, and the precisions that it serves.
_BOTH = ("single", "double")
_FEATURES = {
    "avx": ("avx", _BOTH),
    "avx2": ("avx2", _BOTH),
    "avx512": ("avx512", _BOTH),  # no CPU lists this name: FFTW is often slower with it, so a recipe must ask
    "fma4": ("avx-128-fma", _BOTH),
    "sse2": ("sse2", _BOTH),
    "vsx": ("vsx", _BOTH),
    "asimd": ("neon", _BOTH),
    "sve": ("sve", _BOTH),
    "altivec": ("altivec", ("single",)),
    "neon": ("neon", ("single",)),
    "sse": ("sse", ("single",)),
}
_BASELINE = {"x86_64": "sse sse2", "aarch64": "asimd", "ppc64le": "vsx"}
_USUAL = {"x86_64": "avx avx2"}  # for a dry run


class FFTW(ConfigureMake):
    """One build per precision."""

    auto_detect_cpu_features = Parameter[bool](True)
    use_altivec = Parameter[bool | None](None)  # None: if the CPU has it
    use_asimd = Parameter[bool | None](None)
    use_avx = Parameter[bool | None](None)
    use_avx2 = Parameter[bool | None](None)
    use_avx512 = Parameter[bool | None](None)
    use_fma = Parameter[bool | None](None)  # the old name of use_fma4
    use_fma4 = Parameter[bool | None](None)
    use_neon = Parameter[bool | None](None)
    use_sse = Parameter[bool | None](None)
    use_sse2 = Parameter[bool | None](None)
    use_sve = Parameter[bool | None](None)
    use_vsx = Parameter[bool | None](None)
    with_single_prec = Parameter[bool](True)
    with_double_prec = Parameter[bool](True)
    with_long_double_prec = Parameter[bool](True)
    with_quad_prec = Parameter[bool](True)
    with_mpi = Parameter[bool](True)
    with_openmp = Parameter[bool](True)
    with_shared = Parameter[bool](True)
    with_threads = Parameter[bool](True)

    features: tuple[str, ...] = ()

    def variants(self) -> list[str]:
        chosen = [name for name in PRECISIONS if self.option(f"with_{name}_prec")]
        if not (chosen := [name for name in chosen if name != "quad" or self.has_quad()]):
            raise self.error("no precision is left to build", "with_double_prec", "set with_double_prec = True")
        return chosen

    def has_quad(self) -> bool:
        return self.arch == "x86_64"  # it needs GCC's __float128

    def interfaces(self, precision: str) -> list[str]:
        """Of mpi, openmp and threads. MPI has no type for quad precision."""
        possible = ["mpi"] * (bool(self.toolchain.mpi) and precision != "quad") + ["openmp", "threads"]
        return [name for name in possible if self.option(f"with_{name}")]

    def configure_options(self) -> Options:
        precision = self.variants()[self.variant]
        simd = [name for name in self.features if precision in _FEATURES[name][1]]
        if precision == "single" and self.arch == "ppc64le":  # GCC miscompiles these
            simd = [name for name in simd if self.option(f"use_{name}")]
        enabled = [PRECISIONS[precision][1], *self.interfaces(precision), self.with_shared and "shared"]
        enabled += [_FEATURES[name][0] for name in simd]
        pic = {"--with-pic": bool(self.toolchain_option("pic")) or None}
        return pic | {f"--enable-{name}": True for name in enabled if name}

    def configure(self) -> Actions:
        found = yield from self._detect()
        chosen = {name: self.option(f"use_{name}") for name in _FEATURES}
        if chosen["fma4"] is None:
            chosen["fma4"] = self.use_fma
        self.features = tuple(name for name, wish in chosen.items() if wish or (wish is None and name in found))
        yield from super().configure()

    def _detect(self) -> Asking[set[str]]:
        if not self.auto_detect_cpu_features:
            return set()
        found = _BASELINE.get(self.arch, "")
        if not self.for_any_cpu:
            flags = yield Probe("grep -m1 -E '^(flags|Features)' /proc/cpuinfo", _USUAL.get(self.arch))
            found = words(found, flags)
        has_sve = at_least(self.version, "3.3.11") or any(
            "sve" in patch.file.filename.lower() for patch in self.part.patches
        )
        return set(found.split()) - (set() if has_sve else {"sve"})

    def test(self) -> Actions:
        if self.option("runtest") and self.toolchain.mpi:
            yield SetEnv({**self.toolchain.mpi.test_environment})
        yield from super().test()

    def libraries(self, precision: str) -> list[str]:
        return ["", *(f"_{name.replace('openmp', 'omp')}" for name in self.interfaces(precision))]

    def library_files(self) -> list[str]:
        static = switch_in(self.option("configopts"), "static") is not False
        suffixes = ["a"] * static + ["so"] * self.with_shared
        names = [f"fftw3{PRECISIONS[name][0]}{kind}" for name in self.variants() for kind in self.libraries(name)]
        return [f"lib/lib{name}.{suffix}" for name in names for suffix in suffixes]

    def headers(self) -> list[str]:
        names = ["fftw3.f", "fftw3.f03", "fftw3.h"]
        names += [f"fftw3{PRECISIONS[name][0]}.f03" for name in ("long_double", "quad") if name in self.variants()]
        if "mpi" in self.interfaces("double"):
            names += ["fftw3-mpi.f03", "fftw3-mpi.h", *["fftw3l-mpi.f03"] * ("long_double" in self.variants())]
        return [f"include/{name}" for name in names]

    def sanity_paths(self) -> SanityPaths:
        programs = ["bin/fftw-wisdom-to-conf", *(f"bin/fftw{PRECISIONS[name][0]}-wisdom" for name in self.variants())]
        return [*programs, *self.headers(), *self.library_files()], ["lib/pkgconfig"]
