"""CPython."""

import shlex
from pathlib import Path

from stoker.actions import Actions, Copy, Link, SetEnv
from stoker.builders.base import SanityPaths
from stoker.builders.helpers import exists, version_tuple, words
from stoker.builders.language import Language
from stoker.builders.python.interpreter import SCRIPTS
from stoker.builders.shapes import TEXT


class Python(Language):
    parameters = {
        "ebpythonprefixes": True,
        "fix_python_shebang_for": ["bin/*"],
        "install_pip": True,
        "optimized": True,
        "patch_ctypes_ld_library_path": None,
        "ulimit_unlimited": False,
        "use_lto": None,
    }
    shapes = {"patch_ctypes_ld_library_path": TEXT}
    for_extensions = {**Language.for_extensions, "pip_ignore_installed": False}  # they replace ensurepip's copies

    @property
    def release(self) -> tuple[int, ...]:
        return version_tuple(self.version)[:2]

    @property
    def program(self) -> str:
        return "python{}.{}".format(*self.release)

    def patch(self) -> Actions:
        yield from super().patch()
        name = self.option("patch_ctypes_ld_library_path")
        if name and "LD_LIBRARY_PATH" in self.context.settings.filter_env_vars:
            yield from self._patch_ctypes(name)

    def _patch_ctypes(self, name: str) -> Actions:
        """It lets ctypes find libraries without LD_LIBRARY_PATH. Other sites need not have the file."""
        collections = (folder / "p/Python" for folder in self.context.settings.recipes)
        for folder in (Path(self.context.spec.recipe.path).parent, *collections):
            if (yield from exists(folder / name, "file", guess=True)):
                yield self.run("patch -p1 -i", shlex.quote(str(folder / name)), cwd=self.start_dir)
                return
        raise self.error(f"there is no patch {name}", "patch_ctypes_ld_library_path", "put it beside the recipe")

    def configure(self) -> Actions:
        if self.release >= (3, 11) and (tk := self._tk_flags()):
            yield SetEnv({"TCLTK_CFLAGS": tk[0], "TCLTK_LIBS": tk[1]})
        yield from super().configure()

    def configure_options(self) -> list[str]:
        tk = self._tk_flags() if self.release < (3, 11) else None
        options = {
            "--enable-shared": True,
            "--enable-unicode=ucs4": self.release < (3,),
            "--with-lto": self.release >= (3, 7) and self._wants_lto(),
            "--enable-optimizations": self.release >= (3, 6) and self.option("optimized"),
            f"--with-ensurepip={'upgrade' if self.option('install_pip') else 'no'}": True,
        }
        chosen = [option for option, wanted in options.items() if wanted]
        return chosen + ([f"--with-tcltk-includes='{tk[0]}'", f"--with-tcltk-libs='{tk[1]}'"] if tk else [])

    def _wants_lto(self) -> bool:
        if (wanted := self.option("use_lto")) is not None:
            return bool(wanted)
        gcc = self.dependency("GCCcore")
        return gcc is not None and version_tuple(gcc.version) >= (8,)

    def _tk_flags(self) -> tuple[str, str] | None:
        tcl, tk = self.dependency("Tcl"), self.dependency("Tk")
        if not (tcl and tk):
            return None
        version = ".".join(tcl.version.split(".")[:2])
        libraries = f"-ltcl{version} -l{'tcl9' if version.startswith('9') else ''}tk{version}"
        return f"-I{tcl.root}/include -I{tk.root}/include", f"-L{tcl.root}/lib -L{tk.root}/lib {libraries}"

    def build(self) -> Actions:
        before = words(self.option("ulimit_unlimited") and "ulimit -s unlimited &&", self.option("prebuildopts"))
        yield self.make_in_parallel(before, self.option("build_cmd"), after=self.option("buildopts"))

    def install(self) -> Actions:
        yield from super().install()
        links = {"python": self.program, "python-config": f"{self.program}-config"}
        if self.option("install_pip"):
            links["pip"] = self.program.replace("python", "pip")
        for name, target in links.items():
            if not (yield from exists(self.install_dir / "bin" / name)):
                yield Link(self.install_dir / "bin" / name, target)
        if self.option("ebpythonprefixes"):
            yield Copy(
                SCRIPTS / "prefixes.py", self.install_dir / "lib" / self.program / "site-packages/sitecustomize.py"
            )

    def sanity_paths(self) -> SanityPaths | None:
        abi = "m" if (3,) <= self.release < (3, 8) else ""
        files = [f"bin/{self.program}", "bin/python", "bin/python-config", f"lib/lib{self.program}{abi}.so"]
        files += ["bin/pip"] if self.option("install_pip") else []
        return [*files], [f"include/{self.program}{abi}", f"lib/{self.program}/lib-dynload"]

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
