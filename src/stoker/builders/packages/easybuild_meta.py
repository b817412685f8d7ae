"""EasyBuild itself, which is three Python packages."""

from stoker.builders import Actions, Asking, Change, ChangeDir, PythonPackage, SanityPaths, SetVariable, matches
from stoker.builders.python.interpreter import interpreter_for


class EasyBuildMeta(PythonPackage):
    parameters = {"sanity_pip_check": False}  # it runs on the system's Python, whose other packages are not its affair
    ignores = ["buildcmd"]

    def build(self) -> Actions:
        yield from ()

    def install(self) -> Actions:
        for name in ("framework", "easyblocks", "easyconfigs"):
            folders = yield from matches(f"easybuild[-_]{name}*", self.build_dir, "dir", guess=True)
            if len(folders) != 1:
                raise self.error(f"the sources hold {len(folders)} folders of easybuild-{name}, not one", "sources")
            yield ChangeDir(folders[0])
            yield from super().install()

    def module_changes(self) -> Asking[list[Change]]:
        """`eb` tries this Python first."""
        python = yield from interpreter_for(self)
        return [*(yield from super().module_changes()), SetVariable("EB_INSTALLPYTHON", python.command)]

    def load_names(self) -> list[str]:
        """The commands import it, in the way that `eb` finds it."""
        return []

    def sanity_paths(self) -> SanityPaths:
        return ["bin/eb"], []

    def sanity_commands(self) -> list[str]:
        return ["eb --version", "eb -a", "eb -e ConfigureMake -a"]
