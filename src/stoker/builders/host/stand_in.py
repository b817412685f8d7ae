"""Stand-ins: small installs that offer the host's programs under a recipe's module name.

They hold links, so that no search path has to name /usr/bin or /usr/lib, which would shadow the rest of the stack.
"""

import glob
import re
import shlex
from pathlib import Path

from stoker.builders import Actions, Builder, Find, Link, MakeDir, Probe, SanityPaths, exists
from stoker.plan.host import CLUES
from stoker.plan.model import HostProgram

_GCC = "gcc g++ gfortran cpp cc c++ gcc-ar gcc-nm gcc-ranlib gcov"
_LLVM = "clang clang++ clang-cpp flang flang-new ld.lld lld llvm-ar llvm-nm llvm-ranlib llvm-config"
_OTHER_NAMES = {"flang": "flang-new"}  # before LLVM 20
_COMPANIONS = {
    "GCCcore": _GCC,
    "GCC": _GCC,
    "binutils": "ld ld.bfd ld.gold as ar nm ranlib objcopy objdump readelf strip strings size addr2line c++filt gprof",
    "Autoconf": "autoconf autoheader autom4te autoreconf autoscan autoupdate ifnames",
    "Automake": "automake aclocal",
    "Autotools": "autoconf autoheader autom4te autoreconf automake aclocal libtoolize",
    "Bison": "bison yacc",
    "bzip2": "bzip2 bunzip2 bzcat",
    "CMake": "cmake ctest cpack ccmake",
    "flex": "flex flex++ lex",
    "gettext": "gettext xgettext msgfmt msgmerge autopoint",
    "intel-compilers": "icx icpx ifx ifort dpcpp",
    "Java": "java javac jar javadoc keytool",
    "libtool": "libtool libtoolize",
    "LLVM": _LLVM,
    "llvm-compilers": _LLVM,
    "MPICH": "mpicc mpicxx mpic++ mpifort mpif77 mpif90 mpirun mpiexec mpiexec.hydra hydra_pmi_proxy",
    "OpenMPI": "mpicc mpicxx mpic++ mpifort mpif77 mpif90 mpirun mpiexec ompi_info",
    "Perl": "perl prove pod2man pod2text podchecker xsubpp",
    "pkgconf": "pkgconf pkg-config",
    "R": "R Rscript",
    "Rust": "rustc cargo rustdoc",
}


class StandIn(Builder):
    """Links to the program that the planner found, and to those beside it that belong to the same package."""

    @property
    def host(self) -> HostProgram:
        assert self.context.spec.host is not None
        return self.context.spec.host

    def install(self) -> Actions:
        found = Path(self.host.path)
        yield from self._link_library(found) if found.suffix in (".pc", ".h") else self._link_programs(found)

    def _link_programs(self, program: Path) -> Actions:
        yield MakeDir(self.install_dir / "bin")
        yield Link(self.install_dir / "bin" / program.name, str(program))
        for name in _COMPANIONS.get(self.name, "").split():
            for companion in () if name == program.name else self._places_of(name, program):
                if (yield from exists(companion, "file", guess=True)):
                    yield Link(self.install_dir / "bin" / name, str(companion))
                    break

    def _places_of(self, name: str, program: Path) -> list[Path]:
        """gcc-13 goes with g++-13. Debian's mpicc may be another MPI's, and its flang another LLVM's."""
        suffix = re.search(r"(-[\d.]+)?$", program.name)
        names = [name, *filter(None, [_OTHER_NAMES.get(name)])]
        beside = [program.with_name(each + (suffix[0] if suffix else "")) for each in names]
        if self.name == "MPICH":
            return [program.with_name(f"{name}.mpich"), *beside]
        if _COMPANIONS[self.name] is _LLVM:
            return [*(program.resolve().with_name(each) for each in names), *beside]
        return beside

    def _link_library(self, found: Path) -> Actions:
        """The compiler finds the host's libraries by itself. These links serve recipes that look below $EBROOT…."""
        for folder in ("include", "lib", str(self._place().parent)):
            yield MakeDir(self.install_dir / folder)
        yield Link(self.install_dir / self._place(), str(found))
        if found.suffix != ".pc":
            return
        ask = f"$(command -v pkg-config || command -v pkgconf) {shlex.quote(str(found))}"
        libdir = Path((yield Probe(f"{ask} --variable=libdir", None)) or "/usr/lib")
        for flag in ((yield Probe(f"{ask} --libs-only-l", None)) or "").split():
            for file in (yield Find(f"lib{glob.escape(flag[2:])}.so", libdir, "file")):
                yield Link(self.install_dir / "lib" / file.name, str(file))
        header = self.name in CLUES and CLUES[self.name].header
        includedir = Path((yield Probe(f"{ask} --variable=includedir", None)) or "/usr/include")
        if header and (yield from exists(includedir / header, "file")):
            top = Path(header).parts[0]
            yield Link(self.install_dir / "include" / top, str(includedir / top))

    def _place(self) -> Path:
        """Where the link to what the planner found lies."""
        found = Path(self.host.path)
        header = Path("include", CLUES[self.name].header if self.name in CLUES else found.name)
        return {".pc": Path("lib/pkgconfig", found.name), ".h": header}.get(found.suffix, Path("bin", found.name))

    def sanity_paths(self) -> SanityPaths:
        return [str(self._place())], []
