"""XCrySDen, which is configured by editing one of its sample makefiles."""

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Copy,
    Loaded,
    SanityPaths,
    SetEnv,
    Substitute,
    leading,
    words,
)

_COMMANDS = "ptable pwi2xsf pwo2xsf unitconv xcrysden"
_HELPERS = (
    "atomlab calplane cube2xsf fhi_coord2xcr fhi_inpini2ftn34 fracCoor fsReadBXSF ftnunit gengeom kPath multislab nn"
    " pwKPath pwi2xsf pwi2xsf_old recvec savestruct str2xcr wn_readbakgen wn_readbands xcrys xctclsh xsf2xsf"
)


class XCrySDen(ConfigureMake):
    ignores = OF_CONFIGURE
    oldest = "1.6"

    def configure(self) -> Actions:
        yield Copy(self.start_dir / "system/Make.sys-shared", self.start_dir / "Make.sys")
        lines = (
            (rf"^{name}\s*\+?=.*", f"{name} = {value}".replace("\\", r"\\")) for name, value in self._settings().items()
        )
        yield Substitute(self.start_dir / "Make.sys", tuple(lines))

    def _settings(self) -> dict[str, str]:
        tcl, tk, togl, mesa = (self._needed(name) for name in ("Tcl", "Tk", "Togl", "Mesa"))
        togl_name = f"Togl{leading(togl.version, 2)}"
        env = self.env
        return {
            "CC": env.get("CC", "cc"),
            "CFLAGS": words(env.get("CFLAGS"), "-DUSE_INTERP_RESULT"),
            "FC": env.get("F90", "gfortran"),
            "FFLAGS": env.get("F90FLAGS", ""),
            "TCL_LIB": f"-L{tcl.root}/lib -ltcl{leading(tcl.version, 2)}",
            "TK_LIB": f"-L{tk.root}/lib -ltk{leading(tk.version, 2)}",
            "TOGL_LIB": f"-L{togl.root}/lib/{togl_name} -l{togl_name}",
            "GLU_LIB": f"-L{mesa.root}/lib -lGLU",
            "GL_LIB": f"-L{mesa.root}/lib -lGL",
            "FFTW3_LIB": "-L{} {} -L{} {}".format(
                *(env.get(name, "") for name in ("FFTW_LIB_DIR", "LIBFFT", "LAPACK_LIB_DIR", "LIBLAPACK_MT"))
            ),
            "FFTW3_INCDIR": f"-I{env.get('FFTW_INC_DIR', '')}",
            **{
                f"{name}_INCDIR": f"-I{each.root}/include"
                for name, each in zip(("TCL", "TK", "TOGL", "GL"), (tcl, tk, togl, mesa), strict=True)
            },
            **{f"COMPILE_{name}": "no" for name in ("TCLTK", "MESA", "FFTW", "MESCHACH")},
        }

    def _needed(self, name: str) -> Loaded:
        if not (found := self.dependency(name)):
            raise self.error(f"XCrySDen needs {name} among its dependencies", "dependencies")
        return found

    def default_target(self) -> str:
        return "xcrysden"

    def install(self) -> Actions:
        yield SetEnv({"prefix": str(self.install_dir)})
        yield from super().install()

    def module_variables(self) -> dict[str, str]:
        tcl, tk = map(self._needed, ("Tcl", "Tk"))
        return {
            f"{each.name.upper()}_LIBRARY": f"{each.root}/lib/{each.name.lower()}{leading(each.version, 2)}"
            for each in (tcl, tk)
        }

    def sanity_paths(self) -> SanityPaths:
        helpers = (f"lib/xcrysden-{self.version}/{name}" for name in _HELPERS.split())
        return [*(f"bin/{name}" for name in _COMMANDS.split()), *helpers], []
