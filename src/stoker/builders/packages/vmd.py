"""VMD: its plugins first, then the program, and the helpers SURF and STRIDE."""

from pathlib import Path

from stoker.builders import (
    MAKE,
    OF_CONFIGURE,
    Actions,
    Asking,
    ConfigureMake,
    Copy,
    Loaded,
    Options,
    Probe,
    SanityPaths,
    SetEnv,
    exists,
    leading,
)
from stoker.builders.python.interpreter import interpreter_for

_PLATFORM = "LINUXAMD64"
_ALWAYS = f"{_PLATFORM} LP64 IMD PTHREADS COLVARS NOSILENT TCL TK FLTK NETCDF PYTHON NUMPY"
_WITH = {"ACTC": "ACTC", "CUDA": "CUDA", "OptiX": "LIBOPTIX"}


class VMD(ConfigureMake):
    ignores = OF_CONFIGURE

    @property
    def program_dir(self) -> Path:
        """The plugins lie beside it."""
        return self.build_dir / f"vmd-{self.version}"

    def _needed(self, name: str) -> Loaded:
        if not (found := self.dependency(name)):
            raise self.error(f"VMD needs {name} among its dependencies", "dependencies")
        return found

    def unpack(self) -> Actions:
        yield from super().unpack()
        yield self.run("tar xzf surf.tar.Z", cwd=self.program_dir / "lib/surf")  # patches change it

    def configure(self) -> Actions:
        yield SetEnv((yield from self._places()))
        yield from self._build_plugins()
        self.work_dir = self.program_dir / "src"
        graphics = "OPENGL MESA" if self.dependency("Mesa") else "OPENGL"
        optional = [word for name, word in _WITH.items() if self.dependency(name)]
        yield self.run_step("config", "./configure", _ALWAYS, graphics, *optional, cwd=self.program_dir)

    def _places(self) -> Asking[dict[str, str | None]]:
        python = yield from interpreter_for(self)
        numpy = yield Probe(f"{python.command} -c 'import numpy; print(numpy.get_include())'", "/numpy/include")
        if not numpy:
            raise self.error("VMD needs NumPy", "dependencies", "add SciPy-bundle")
        libraries = yield Probe("python3-config --libs --embed", placeholder=f"-lpython{python.short_version}")
        places = {
            **{f"{name.upper()}_INCLUDE_DIR": self._needed(name).root / "include" for name in ("Tcl", "Tk")},
            **{f"{name.upper()}_LIBRARY_DIR": self._needed(name).root / "lib" for name in ("Tcl", "Tk")},
            "PYTHON_LIBRARY_DIR": self._needed("Python").root / f"lib/python{python.short_version}",
            "PYTHON_INCLUDE_DIR": python.include,
            "PYTHON_LIBRARIES": libraries or f"-lpython{python.short_version}",
            "NUMPY_INCLUDE_DIR": numpy,
            "PLUGINDIR": self.program_dir / "plugins",
            "VMDINSTALLBINDIR": self.install_dir / "bin",
            "VMDINSTALLLIBRARYDIR": self.install_dir / "lib",
        }
        return {name: str(place) for name, place in places.items()}

    def _build_plugins(self) -> Actions:
        tcl, netcdf = self._needed("Tcl"), self._needed("netCDF")
        places = {
            "TCLINC": f"-I{tcl.root}/include",
            "TCLLIB": f"-L{tcl.root}/lib",
            "NETCDFINC": f"-I{netcdf.root}/include",
            "NETCDFLIB": f"-L{netcdf.root}/lib",
            **self.build_options(),
        }
        plugins = self.build_dir / "plugins"
        yield self.run("make", _PLATFORM, *MAKE.format(places), self.option("buildopts"), cwd=plugins)
        yield self.run("make distrib", *MAKE.format(self.build_options()), self.option("buildopts"), cwd=plugins)

    def build_options(self) -> Options:
        tcl = f"-ltcl{leading(self._needed('Tcl').version, 2)}"
        return {"TCLLDFLAGS": tcl, "CC": self.env.get("CC"), "CCPP": self.env.get("CXX")}

    def build(self) -> Actions:
        yield from super().build()
        for helper in (yield from self._helpers()):
            flags = "OPT" if helper.name == "surf" else "CFLAGS"
            yield self.run("make", *MAKE.format({"CC": self.env.get("CC"), flags: self.env.get("CFLAGS")}), cwd=helper)

    def _helpers(self) -> Asking[list[Path]]:
        """STRIDE is a source of its own, which a recipe may leave out."""
        surf, stride = self.program_dir / "lib/surf", self.program_dir / "lib/stride"
        return [surf, stride] if (yield from exists(stride / "Makefile", guess=True)) else [surf]

    def install(self) -> Actions:
        yield from super().install()
        for helper in (yield from self._helpers()):
            yield Copy(helper / helper.name, self.install_dir / f"lib/{helper.name}_{_PLATFORM}")

    def sanity_paths(self) -> SanityPaths:
        return ["bin/vmd"], ["lib"]
