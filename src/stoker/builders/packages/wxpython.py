"""wxPython 4, on the wxWidgets of a dependency or on its own."""

import re

from stoker.builders import CORES, Actions, Link, PythonPackage, SanityPaths, at_least, leading, matches, quoted, words

_PROGRAMS = ("pycrust", "pyshell", "pyslices", "pyslicesshell", "pywxrc")


class WxPython(PythonPackage):
    ignores = ["buildcmd"]
    oldest = "4.1"

    def option(self, name: str) -> object:
        value = super().option(name)
        return value or "dist/*.whl" if name == "install_src" else value

    def _script(self, command: str) -> str:
        options = f"--prefix={quoted(self.install_dir)} -v --jobs={CORES}"
        return words(self.python.command, "build.py", options, self.dependency("wxWidgets") and "--use_syswx", command)

    def build(self) -> Actions:
        for command in ("build_py",) if self.dependency("wxWidgets") else ("build_wx", "build_py"):
            yield self.run_step("build", self._script(command))

    def install(self) -> Actions:
        yield self.run(self.before_step("install"), self._script("bdist_wheel"))
        yield from super().install()
        # A wheel holds no links, so each library has only one of its names.
        folder = self.install_dir / self.python.site_dirs[0] / "wx"
        libraries = yield from matches("libwx*.so*", folder)
        names = {library.name for library in libraries}
        for library in libraries:
            name = library.name
            while (name := re.sub(r"(\.so(\.\d+)*)\.\d+$", r"\1", longer := name)) != longer:
                if name not in names:
                    names.add(name)
                    yield Link(folder / name, library.name)

    def load_names(self) -> list[str]:
        return [name.replace("wxpython", "wx") for name in super().load_names()]

    def sanity_paths(self) -> SanityPaths:
        files, python = [f"bin/{name}" for name in _PROGRAMS], self.dependency("Python")
        if python and not self.dependency("wxWidgets"):
            folder = f"lib/python{leading(python.version, 2)}/site-packages/wx"
            release = "3.2" if at_least(self.version, "4.2") else "3.1"
            files += [f"{folder}/libwx_{name}-{release}.so" for name in ("baseu", "gtk3u_core")]
        return files, []

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import wx.lib.wxcairo'"]
