"""Quantum ESPRESSO."""

import re

from stoker.builders import (
    CONFIGURE,
    Actions,
    CMakeMake,
    Copy,
    Find,
    Link,
    MakeDir,
    Move,
    Options,
    Parameter,
    Part,
    Recipe,
    Remove,
    SanityPaths,
    Settings,
    Substitute,
    at_least,
    exists,
    quoted,
    words,
)
from stoker.builders.science import quantum_espresso_programs as programs
from stoker.builders.science.libraries import elpa_archive, elpa_modules, hdf5_link_line, link_line, loose_arguments
from stoker.builders.science.make_variables import assign, extend
from stoker.builders.science.sources import other_source_folders
from stoker.builders.science.testing import fail_tests, ranks_environment

_SUBMODULES = ("lapack", "mbd", "devxlib", "fox", "d3q", "qe-gipaw", "pw2qmcpack", "wannier90")
_PLUGIN_FOLDERS = {"qe-gipaw": "GIPAW", "wannier90": "W90", "d3q": "D3Q"}  # as its makefiles call them
_BLAS_VENDORS = {"imkl": "Intel10_64lp", "BLIS": "FLAME"}


class QuantumESPRESSO(CMakeMake):
    """From 7.3.1 on it is built with CMake, and before that with configure."""

    oldest = "6.7"

    hybrid = Parameter[bool](False)
    test_mpi_socket_binding = Parameter[bool](True)
    test_suite_allow_failures = Parameter[list[str]]([])
    test_suite_max_failed = Parameter[int](0)
    test_suite_nprocs = Parameter[int](1)
    test_suite_targets = Parameter[list[str]](["pw", "pp", "ph", "cp", "hp", "tddfpt", "epw"])
    test_suite_threshold = Parameter[float](0.97)
    with_ace = Parameter[bool](False)
    with_cuda = Parameter[bool](False)
    with_d3q = Parameter[bool](False)
    with_epw = Parameter[bool](True)
    with_fox = Parameter[bool](False)
    with_gipaw = Parameter[bool](True)
    with_qmcpack = Parameter[bool](False)
    with_scalapack = Parameter[bool](True)
    with_wannier90 = Parameter[bool](False)

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """The tests fetch pseudopotentials, and the makefiles those libraries that an archive lacks."""
        return ("ctest",) if at_least(part.version, "7.3.1") else ("make",)

    @property
    def _uses_cmake(self) -> bool:
        return at_least(self.version, "7.3.1")

    @property
    def _has_threads(self) -> bool:
        return bool(self.hybrid or self.toolchain_option("openmp"))

    @property
    def _has_scalapack(self) -> bool:
        return self.with_scalapack and bool(self.toolchain_option("usempi"))

    def unpack(self) -> Actions:
        """The other sources go where it looks for them."""
        yield from super().unpack()
        for folder in (yield from other_source_folders(self)):
            if not self._uses_cmake:
                yield Move(folder, self.start_dir / folder.name)
                for start, name in _PLUGIN_FOLDERS.items():
                    if folder.name.startswith(start):
                        yield Link(self.start_dir / name, folder.name)
            elif name := next((name for name in _SUBMODULES if folder.name.startswith(name)), ""):
                yield Remove(self.start_dir / "external" / name)
                yield Move(folder, self.start_dir / "external" / name)
                yield MakeDir(self.start_dir / "external" / name / ".git")  # or CMake would clone it

    def configure(self) -> Actions:
        if self._uses_cmake:
            yield from super().configure()
            return
        elpa, libxc = self.dependency("ELPA"), self.dependency("libxc")
        scalapack = self._has_scalapack and ("intel" if self.dependency("impi") and self.dependency("imkl") else "yes")
        options = {
            "--enable-openmp": self._has_threads or None,
            "--enable-parallel": bool(self.toolchain_option("usempi")),
            "--with-scalapack": scalapack,
            "--with-libxc": libxc and "yes",
            "--with-libxc-prefix": libxc,
            "--with-hdf5": self.dependency("HDF5"),
            "--with-elpa-include": elpa and elpa_modules(elpa, threads=self._has_threads),
            "--with-elpa-lib": elpa and elpa_archive(elpa, threads=self._has_threads),
            "--with-fox": "yes" if self.with_fox and at_least(self.version, "7.2") else None,
        }
        prefix = f"--prefix={quoted(self.install_dir)}"
        yield self.run_step("config", "./configure", prefix, options=options, syntax=CONFIGURE)
        yield from self._edit_makefiles()

    def _edit_makefiles(self) -> Actions:
        """configure takes whichever libraries it finds first."""
        elpa, hdf5, compiler = self.dependency("ELPA"), self.dependency("HDF5"), self.toolchain.compiler
        libraries = {f"{name}_LIBS": link_line(self, f"LIB{name}") for name in ("BLAS", "LAPACK", "FFT")}
        if self._has_scalapack:
            archive = elpa and elpa_archive(elpa, threads=self._has_threads)
            libraries["SCALAPACK_LIBS"] = words(archive, link_line(self, "LIBSCALAPACK"))
        features = {
            {"GCC": "_GFORTRAN__", "Intel": "_INTEL"}.get(compiler.family, "_PGI"): True,
            "OPENMP": self._has_threads,
            "_MPI": self.toolchain_option("usempi"),
            "_SCALAPACK": self._has_scalapack,
            "_LIBXC": self.dependency("libxc"),
            "_HDF5": hdf5,
            "_ELPA": elpa,
            "_EXX_ACE": self.with_ace,
            "_DFTI" if self.dependency("imkl") and not self.dependency("FFTW") else "_FFTW3": True,
        }
        values = {"DFLAGS": words([f"-D_{name}" for name, is_on in features.items() if is_on], "-w"), **libraries}
        values |= {"(?:BLAS|LAPACK)_LIBS_SWITCH": "external", "LD_LIBS": self.env.get("LIBS", "")}
        values |= {"HDF5_LIB": f"{hdf5_link_line(hdf5)} -ldl -lm"} if hdf5 else {}
        more = {
            "IFLAGS": elpa and f"-I{elpa_modules(elpa, threads=self._has_threads)}",
            "F90FLAGS": words("-cpp" if compiler.family == "GCC" else "-fpp", loose_arguments(self)),
            "(?:C|F90|F|LD)FLAGS": self._has_threads and compiler.openmp,
        }
        edits = [assign(*each) for each in values.items()] + [extend(*each) for each in more.items() if each[1]]
        yield Substitute(self.start_dir / "make.inc", tuple(edits))
        yield Substitute(self.start_dir / "install/make_wannier90.inc", (assign("LIBS", words(*libraries.values())),))

    def definitions(self) -> Options:
        blas, wanted = (
            self.toolchain.blas,
            {"gipaw": self.with_gipaw, "d3q": self.with_d3q, "pw2qmcpack": self.with_qmcpack},
        )
        features = {
            "MPI": self.toolchain_option("usempi"),
            "OPENMP": self._has_threads,
            "CUDA": self.with_cuda,
            "OPENACC": self.with_cuda,
            "SCALAPACK": self._has_scalapack,
            "FOX": self.with_fox,
            **{name.upper(): self.dependency(name) for name in ("HDF5", "libxc", "ELPA")},
            "TEST": True,
        }
        return {
            "BLA_VENDOR": blas and _BLAS_VENDORS.get(blas.package, blas.package),
            **{f"QE_ENABLE_{name}": bool(is_on) for name, is_on in features.items()},
            "QE_ENABLE_PLUGINS": [name for name in wanted if wanted[name]] or None,
            "TESTCODE_NPROCS": self.test_suite_nprocs,
            "QE_CLOCK_SECONDS": True,  # the tests can't read times in minutes
        }

    def _targets(self) -> str:
        """`buildopts`, with the targets that a parameter turns on, and without those that it turns off."""
        text = str(self.option("buildopts")) or "all"
        for target, is_on in {"epw": self.with_epw, "gipaw": self.with_gipaw, "w90": self.with_wannier90}.items():
            text = words(re.sub(rf"(^| ){target}(?= |$)", "", text), is_on and target)
        return text

    def build(self) -> Actions:
        if self._uses_cmake:
            yield from super().build()
        else:
            yield self.make_in_parallel(self.before_step("build"), self.build_cmd or "make", after=self._targets())

    def test(self) -> Actions:
        if self.option("runtest") is False:
            return
        env, passed, total, failed = ranks_environment(self), 0, 0, []
        if self._uses_cmake:
            if self.test_mpi_socket_binding and self.mpi and self.mpi.family == "OpenMPI":
                env |= {"PRTE_MCA_rmaps_default_mapping_policy": "package:oversubscribe"}
            jobs = f"-j$((({self.templates()['parallel']} + 3) / 4))"  # a test has up to four threads
            command = words(self.test_cmd or "ctest", jobs, "--output-on-failure")
            done = yield self.run_step("test", command, env=env, tests=True, check=False)
            if found := re.search(r"(\d+) tests? failed out of (\d+)", done.output):
                passed, total = int(found[2]) - int(found[1]), int(found[2])
            failed = re.findall(r"(?m)^\s*\d+ - (\S+) \((?!Disabled|Skipped)", done.output)
        for target in () if self._uses_cmake else self.test_suite_targets:
            env["NPROCS"], folder = str(self.test_suite_nprocs), self.start_dir / "test-suite"
            done = yield self.run_step("test", f"make run-tests-{target}", cwd=folder, env=env, tests=True, check=False)
            for good, count in re.findall(r"All done\. (?:\w+: only )?(\d+) out of (\d+) tests? passed", done.output):
                passed, total = passed + int(good), total + int(count)
            failed += re.findall(r"(?m)^(.*?):? *\*\*FAILED\*\*", done.output)
        yield from self._judge(passed, total, failed)

    def _judge(self, passed: int, total: int, failed: list[str]) -> Actions:
        allowed = self.test_suite_allow_failures
        unexpected = [name for name in failed if not any(part in name for part in allowed)]
        if passed < self.test_suite_threshold * total or not total:
            yield from fail_tests(self, f"{passed} of {total} tests passed, which is below test_suite_threshold")
        if len(unexpected) > self.test_suite_max_failed:
            names = ", ".join(unexpected[:10])
            yield from fail_tests(self, f"{len(unexpected)} tests failed, more than test_suite_max_failed: {names}")

    def install(self) -> Actions:
        if self._uses_cmake:
            yield from super().install()
            return
        yield Copy(self.start_dir / "bin", self.install_dir / "bin", keep_links=False)
        others = [*(yield Find("upflib/*.x", self.start_dir, "file"))]
        for path in (self.start_dir / "upflib/fixfiles.py", self.start_dir / "W90/wannier90.x"):
            if (path.suffix == ".py" or self.with_wannier90) and (yield from exists(path, guess=True)):
                others.append(path)
        for path in others:
            yield Copy(path, self.install_dir / "bin" / path.name, keep_links=False)

    def sanity_paths(self) -> SanityPaths:
        if self._uses_cmake:
            plugins = {"gipaw": self.with_gipaw, "d3q": self.with_d3q, "pw2qmcpack": self.with_qmcpack}
            return programs.of_cmake([name for name in plugins if plugins[name]]), []
        return programs.of_make(self._targets().split()), []
