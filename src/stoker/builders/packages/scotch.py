"""SCOTCH and PT-SCOTCH."""

from stoker.builders import (
    Actions,
    Builder,
    Copy,
    Parameter,
    Remove,
    SanityPaths,
    Substitute,
    Write,
    at_least,
    matches,
    quoted,
    words,
)

_FLAGS = "-fPIC -O3 -DCOMMON_FILE_COMPRESS_GZ -DCOMMON_PTHREAD -DCOMMON_RANDOM_FIXED_SEED -DSCOTCH_RENAME"
_PROGRAMS = (
    "acpl amk_ccc amk_fft2 amk_grf amk_hy amk_m2 amk_p2 atst dggath dgmap dgord dgpart dgscat dgtst gbase gcv gmap "
    "gmk_hy gmk_m2 gmk_m3 gmk_msh gmk_ub2 gmtst gord gotst gout gpart gscat gtst mcv mmk_m2 mmk_m3 mord mtst"
)
_HEADERS = "esmumps ptscotch ptscotchf scotch scotchf"
_LIBRARIES = "esmumps ptesmumps ptscotch ptscotcherr ptscotcherrexit scotch scotch_group scotcherr scotcherrexit"


class SCOTCH(Builder):
    """It is built from one of the sample makefiles."""

    oldest = "6"
    threadedmpi = Parameter[bool | None](None)

    @property
    def by_intel(self) -> bool:
        return self.toolchain.compiler.family == "Intel"

    def configure(self) -> Actions:
        self.work_dir = self.start_dir / "src"
        makefile, zlib = self.work_dir / "Makefile.inc", self.dependency("zlib")
        yield Copy(self.work_dir / f"Make.inc/Makefile.inc.x86-64_pc_linux2{'.icc' * self.by_intel}", makefile)
        compilers = {"CCS": "CC", "CCP": "MPICC", "CCD": "MPICC"}
        changes = [(rf"^{name}\s*=.*$", f"{name}\t= $({variable})") for name, variable in compilers.items()]
        changes.append((r"^LDFLAGS\s*=(.*)$", rf"LDFLAGS\t={'-L${EBROOTZLIB}/lib ' if zlib else ''}\1 -lpthread"))
        yield Substitute(makefile, tuple(changes))

    def build(self) -> Actions:
        if not self.mpi:
            raise self.error("PT-SCOTCH needs an MPI library", "toolchain", "choose one with MPI, such as gompi")
        threaded = not at_least(self.version, "7") if self.threadedmpi is None else self.threadedmpi
        flags = words(
            _FLAGS,
            "-restrict -DIDXSIZE64" if self.by_intel else "-Drestrict=__restrict",
            self.toolchain_option("i8") and "-DINTSIZE64",
            threaded and "-DSCOTCH_PTHREAD",
        )
        mpicc = self.env.get("MPICC", self.mpi.c)
        variables = {"CCS": self.env.get("CC", self.toolchain.compiler.c), "CCP": mpicc, "CCD": mpicc, "CFLAGS": flags}
        for target in ("scotch", "ptscotch", "esmumps", "ptesmumps"):
            yield self.run_step("build", "make", target, options=variables)

    def install(self) -> Actions:
        for folder in ("bin", "include", "lib", "man"):
            yield Copy(self.start_dir / folder, self.install_dir / folder)
        for header in ("metis.h", "parmetis.h"):  # they would hide those of the real METIS
            yield Remove(self.install_dir / "include" / header)
        # A linker script, so that -lscotch_group links them all in any order.
        names = [path.name for path in (yield from matches("lib/*", self.start_dir, guess=True))]
        yield Write(self.install_dir / "lib/libscotch_group.a", f"GROUP ({' '.join(names)})")

    def sanity_paths(self) -> SanityPaths:
        files = {"bin/{}": _PROGRAMS, "include/{}.h": _HEADERS, "lib/lib{}.a": _LIBRARIES}
        return [pattern.format(name) for pattern, names in files.items() for name in names.split()], []

    def sanity_commands(self) -> list[str]:
        return [f"acpl -V 2>&1 | grep {quoted(f'version {self.version}')}"]
