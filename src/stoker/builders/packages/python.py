"""CPython."""

import shlex
from pathlib import Path

from stoker.builders import (
    Actions,
    Copy,
    Link,
    Options,
    Parameter,
    SanityPaths,
    SetEnv,
    Step,
    at_least,
    exists,
    leading,
    words,
)
from stoker.builders.language import Language
from stoker.builders.python.interpreter import SCRIPTS, release_of


class Python(Language):
    parameters = {"fix_python_shebang_for": ["bin/*"]}
    ebpythonprefixes = Parameter[bool](True)
    install_pip = Parameter[bool](True)
    optimized = Parameter[bool](True)
    patch_ctypes_ld_library_path = Parameter[str]("")
    ulimit_unlimited = Parameter[bool](False)
    use_lto = Parameter[bool | None](None)

    for_extensions = {**Language.for_extensions, "pip_ignore_installed": False}  # they replace ensurepip's copies

    @property
    def release(self) -> tuple[int, ...]:
        return release_of(self.version)[:2]

    @property
    def program(self) -> str:
        return "python{}.{}".format(*self.release)

    def patch(self) -> Actions:
        yield from super().patch()
        name = self.patch_ctypes_ld_library_path
        if name and "LD_LIBRARY_PATH" in self.settings.filter_env_vars:
            yield from self._patch_ctypes(name)

    def _patch_ctypes(self, name: str) -> Actions:
        """It lets ctypes find libraries without LD_LIBRARY_PATH. Other sites need not have the file."""
        collections = (folder / "p/Python" for folder in self.settings.recipes)
        for folder in (Path(self.recipe.path).parent, *collections):
            if (yield from exists(folder / name, "file", guess=True)):
                yield self.run("patch -p1 -i", shlex.quote(str(folder / name)), cwd=self.start_dir)
                return
        raise self.error(f"there is no patch {name}", "patch_ctypes_ld_library_path", "put it beside the recipe")

    def configure(self) -> Actions:
        if self.release >= (3, 11) and (tk := self._tk_flags()):
            yield SetEnv({"TCLTK_CFLAGS": tk[0], "TCLTK_LIBS": tk[1]})
        yield from super().configure()

    def configure_options(self) -> Options:
        tk = self._tk_flags() if self.release < (3, 11) else None
        return {
            "--enable-shared": True,
            "--enable-unicode": "ucs4" if self.release < (3,) else None,
            "--with-lto": (self.release >= (3, 7) and self._wants_lto()) or None,
            "--enable-optimizations": (self.release >= (3, 6) and self.optimized) or None,
            "--with-ensurepip": "upgrade" if self.install_pip else "no",
            "--with-tcltk-includes": tk and tk[0],
            "--with-tcltk-libs": tk and tk[1],
        }

    def _wants_lto(self) -> bool:
        if self.use_lto is not None:
            return self.use_lto
        compiler = self.dependency(self.toolchain.compiler.packages[0])
        return compiler is not None and at_least(compiler.version, "8")

    def _tk_flags(self) -> tuple[str, str] | None:
        tcl, tk = self.dependency("Tcl"), self.dependency("Tk")
        if not (tcl and tk):
            return None
        version = leading(tcl.version, 2)
        libraries = f"-ltcl{version} -l{'tcl9' if version.startswith('9') else ''}tk{version}"
        tommath = self.dependency("libtommath") and "-DTCL_WITH_EXTERNAL_TOMMATH"  # Tcl then has no tommath.h
        return words(
            f"-I{tcl.root}/include -I{tk.root}/include", tommath
        ), f"-L{tcl.root}/lib -L{tk.root}/lib {libraries}"

    def before_step(self, step: Step) -> str:
        return words(step == "build" and self.ulimit_unlimited and "ulimit -s unlimited &&", super().before_step(step))

    def install(self) -> Actions:
        yield from super().install()
        links = {"python": self.program, "python-config": f"{self.program}-config"}
        if self.install_pip:
            links["pip"] = self.program.replace("python", "pip")
        for name, target in links.items():
            if not (yield from exists(self.install_dir / "bin" / name)):
                yield Link(self.install_dir / "bin" / name, target)
        if self.ebpythonprefixes:
            yield Copy(
                SCRIPTS / "prefixes.py", self.install_dir / "lib" / self.program / "site-packages/sitecustomize.py"
            )

    def sanity_paths(self) -> SanityPaths:
        abi = "m" if (3,) <= self.release < (3, 8) else ""
        files = [f"bin/{self.program}", "bin/python", "bin/python-config", f"lib/lib{self.program}{abi}.so"]
        files += ["bin/pip"] if self.install_pip else []
        return files, [f"include/{self.program}{abi}", f"lib/{self.program}/lib-dynload"]

    def sanity_commands(self) -> list[str]:
        """make only mentions the modules that it could not build, so each dependency's is tried."""
        of_dependencies = {"bzip2": "bz2", "zlib": "zlib", "SQLite": "sqlite3", "ncurses": "curses"}
        of_dependencies |= {"XZ": "lzma", "Tk": "tkinter"} if self.release >= (3,) else {"Tk": "Tkinter"}
        modules = [
            "_ctypes",
            "_ssl",
            "readline",
            *(name for key, name in of_dependencies.items() if self.dependency(key)),
        ]
        return ["python --version", "python-config --includes", *(f"python -c 'import {name}'" for name in modules)]
