"""GAMESS (US)."""

import re
from pathlib import Path
from typing import Any, Literal

from stoker.builders import (
    Actions,
    Asking,
    Builder,
    Copy,
    Find,
    MakeDir,
    Parameter,
    Probe,
    Require,
    SanityPaths,
    Substitute,
    Unpack,
    Write,
    leading,
    quoted,
    words,
)
from stoker.builders.science.libraries import by_compiler, required
from stoker.builders.science.make_variables import Replacement, literal
from stoker.builders.science.testing import fail_tests, ranks_environment

_MPIS = {"OpenMPI": "openmpi", "IntelMPI": "impi", "MPICH": "mpich", "MVAPICH2": "mvapich2"}
_LEFT_OUT = (
    "GMS_OPENMP_OFFLOAD GMS_MSUCC GMS_MSUAUTO GMS_LIBCCHEM GMS_HPCCHEM GMS_HPCCHEM_USE_DATA_SERVERS GMS_VM2 "
    "NEO RISM TINKER VB2000 XMVB"
)
_SERIAL_EXAMS = ("exam05", "exam32", "exam39", "exam42", "exam45", "exam46", "exam47")


def _set(name: str, value: object) -> Replacement:
    return rf"^([ \t]*set {name})=.*", rf"\1={literal(value)}"


class GamessUS(Builder):
    """install.info, which its own script would write after many questions, tells its other scripts what to do."""

    oldest = "20210930"
    parameters = {"buildininstalldir": True, "runtest": True}

    ddi_comm = Parameter[Literal["mpi", "mixed", "shmem", "sockets"]]("mpi")
    hyperthreading = Parameter[bool](True)
    maxcpus = Parameter[int | None](None)
    maxnodes = Parameter[int | None](None)
    scratch_dir = Parameter[str]("$TMPDIR")
    user_scratch_dir = Parameter[str]("$TMPDIR")

    def unpack(self) -> Actions:
        for source in self.part.sources:
            options = words(self.option("unpack_options"), "--strip-components=1")
            yield Unpack(source, self.build_dir, options, self.expand(source.extract_cmd))

    def _mpi(self) -> tuple[str, str]:
        """GAMESS's name for the library, and its folder."""
        if self.ddi_comm not in ("mpi", "mixed"):
            return "", ""
        if not self.mpi or self.mpi.family not in _MPIS:
            raise self.error(f"ddi_comm = {self.ddi_comm!r} needs one of {', '.join(_MPIS)}", "ddi_comm")
        root = required(self, self.mpi.package).root
        return _MPIS[self.mpi.family], str(root / "mpi/latest" if self.mpi.family == "IntelMPI" else root)

    def configure(self) -> Actions:
        (mpi, mpi_root), libxc = self._mpi(), self.dependency("libxc")
        settings = {
            "GMS_VERSION": self.version,
            "GMS_PATH": self.install_dir,
            "GMS_BUILD_DIR": self.install_dir,
            "GMS_TARGET": "linux64",
            "GMS_HPC_SYSTEM_TARGET": "generic",
            **(yield from self._compiler()),
            **self._algebra(),
            "GMS_DDI_COMM": self.ddi_comm,
            "GMS_MPI_LIB": mpi or '""',
            "GMS_MPI_PATH": mpi_root or '""',
            "GMS_OPENMP": bool(self.toolchain_option("openmp")),
            "GMS_LIBXC": libxc is not None,
            "GMS_MDI": self.dependency("MDI") is not None,
            "NBO": self.dependency("NBO") is not None,
            **dict.fromkeys(_LEFT_OUT.split(), False),
            "GMS_PHI": "none",
            "GMS_SHMTYPE": "sysv",
            "GMS_FPE_FLAGS": f'"{self.env.get("CPPFLAGS", "")}"',  # the only flags that it lets one add
        }
        lines = (f"setenv {n} {str(v).lower() if isinstance(v, bool) else v}\n" for n, v in settings.items())
        yield Write(self.install_dir / "install.info", "".join(lines))
        if libxc:  # lked would link the copy that GAMESS downloads
            archives = literal(f"{libxc.root}/lib/libxcf03.a {libxc.root}/lib/libxc.a")
            yield Substitute(
                self.install_dir / "lked", ((r"^([ \t]*set LIBXC_FLAGS)=.*GMS_PATH.*", rf'\1="{archives}"'),)
            )
        limits = {"MAXCPUS": self.maxcpus, "MAXNODES": self.maxnodes}
        yield Substitute(self.install_dir / "ddi/compddi", tuple(_set(*each) for each in limits.items() if each[1]))
        yield Substitute(self.install_dir / "rungms", tuple(self._launcher_edits(mpi, mpi_root)))

    def _compiler(self) -> Asking[dict[str, object]]:
        if by_compiler(self, {"GCC": "gfortran", "Intel": "ifort"}) == "gfortran":
            gcc = self.dependency("GCC") or self.dependency("GCCcore")
            version = gcc.version if gcc else (yield Probe("gfortran -dumpfullversion", placeholder="12.0"))
            return {"GMS_FORTRAN": "gfortran", "GMS_GFORTRAN_VERNO": leading(version or "", 2)}
        said = yield Probe("ifort -v 2>&1", placeholder="ifort version 2021.0")
        if not (major := re.search(r"[Vv]ersion (\d+)\.", said or "")):
            raise self.error("`ifort -v` does not tell its version", "toolchain")
        return {"GMS_FORTRAN": "ifort", "GMS_IFORT_VERNO": major[1]}

    def _algebra(self) -> dict[str, object]:
        if self.dependency("imkl"):
            folder = Path(self.env.get("MKLROOT", ""), "lib/intel64")
            return {"GMS_MATHLIB": "mkl", "GMS_MATHLIB_PATH": folder, "GMS_MKL_VERNO": 12}  # it stands for any later
        folder, link = required(self, "OpenBLAS").root / "lib", '"-lopenblas -lgfortran"'
        return {"GMS_MATHLIB": "openblas", "GMS_MATHLIB_PATH": folder, "GMS_LAPACK_LINK_LINE": link}

    def _launcher_edits(self, mpi: str, mpi_root: str) -> list[Replacement]:
        data = "set ERICFMT=$GMSPATH/auxdata/ericfmt.dat\nset MCPPATH=$GMSPATH/auxdata/MCP"
        edits = [_set("TARGET", self.ddi_comm), _set("GMSPATH", f"{self.install_dir}\n{data}")]
        edits.append((r"(null\$VERNO.*set VERNO)=.*", rf"\1={literal(self.version)}"))
        for name, folder in (("SCR", self.scratch_dir), ("USERSCR", self.user_scratch_dir)):
            edits.append((rf"^([ \t]*)set {name}=.*", rf"\1if ( ! $?{name} ) set {name}={literal(folder)}"))
        if mpi:
            edits.append(_set("DDI_MPI_CHOICE", mpi))
            edits.append((rf"^([ \t]*set (?:DDI|GA)_MPI_ROOT)=.*{mpi}.*", rf"\1={literal(mpi_root)}"))
        if not self.hyperthreading:  # it would start a data server beside each process that computes
            edits.append((r"\$(NCPUS|PPN) \+ \$\1\b", r"$\1"))
        return edits

    def build(self) -> Actions:
        yield self.run(quoted(self.install_dir / "ddi/compddi"))
        yield Require(self.install_dir, (("ddi/libddi.a",),))  # its scripts end well whatever happens
        if self.ddi_comm == "sockets":
            yield Copy(self.install_dir / "ddi/ddikick.x", self.install_dir / "ddikick.x")
        yield self.run_step("build", quoted(self.install_dir / "compall"))
        yield self.run(quoted(self.install_dir / "lked"), "gamess", quoted(self.version))

    def test(self) -> Actions:
        if not self.option("runtest"):
            return
        exams, folder = self.install_dir / "tests/standard", self.context.scratch_dir / "exams"
        env = {"OMP_NUM_THREADS": "1", "SCR": str(folder), "USERSCR": str(folder), **ranks_environment(self)}
        ranks = "1" if self.ddi_comm == "sockets" else "2"
        ignored = () if ranks == "1" else _SERIAL_EXAMS
        yield MakeDir(folder)
        for exam in (yield Find("exam*.inp", exams, "file", (exams / "exam01.inp",))):
            yield Copy(exam, folder / exam.name)
            log = quoted(f"{exam.stem}.log")
            command = words(quoted(self.install_dir / "rungms"), quoted(exam.name), quoted(self.version), ranks, ranks)
            run = f"{command} >{log} 2>&1; grep 'TERMINATED NORMALLY' {log} || {{ tail -50 {log}; false; }}"
            is_judged = exam.stem not in ignored
            yield self.run(self.before_step("test"), run, cwd=folder, env=env, tests=is_judged, check=is_judged)
        done = yield self.run(quoted(exams / "checktst"), cwd=folder, check=False)
        if wrong := sorted(set(re.findall(r"(?m)^\s*(exam\d+)\b.*[Ff]ailed", done.output)) - set(ignored)):
            yield from fail_tests(self, f"the results of {', '.join(wrong)} are wrong")

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [""]}

    def module_variables(self) -> dict[str, Path]:
        return {"GAMESSUSROOT": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return [f"gamess.{self.version}.x", "rungms"], []
