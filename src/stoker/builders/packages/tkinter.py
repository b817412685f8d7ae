"""Tkinter, for a Python that was built without Tk."""

from pathlib import Path

from stoker.builders import Actions, ConfigureMake, Copy, Options, SanityPaths, matches
from stoker.builders.packages.python import Python


class Tkinter(Python):
    """All of Python is built and installed aside, and only its modules for Tk are kept."""

    parameters = {"configure_without_installdir": True}
    ignores = ["ebpythonprefixes"]

    @property
    def aside(self) -> Path:
        return self.build_dir / "whole-python"

    @property
    def site_dir(self) -> str:
        return f"lib/{self.program}/site-packages"

    def configure_options(self) -> Options:
        return {"--prefix": self.aside, **super().configure_options()}

    def install(self) -> Actions:
        yield from ConfigureMake.install(self)
        pattern = f"lib*/{self.program}/lib-dynload/_tkinter*.so"
        if not (compiled := (yield from matches(pattern, self.aside, guess=True))):
            cause = "Python was built without _tkinter, as it found no Tcl and Tk"
            raise self.error(cause, "dependencies", "add Tk to `dependencies`")
        package = self.aside / "lib" / self.program / ("tkinter" if self.release >= (3,) else "lib-tk")
        for path in (compiled[0], package):
            yield Copy(path, self.install_dir / self.site_dir / path.name)

    def sanity_paths(self) -> SanityPaths:
        return [], ["lib"]

    def sanity_commands(self) -> list[str]:
        return [f"python -c 'import {'tkinter' if self.release >= (3,) else 'Tkinter'}'"]
