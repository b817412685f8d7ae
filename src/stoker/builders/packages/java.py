"""A Java development kit that comes compiled."""

from pathlib import Path

from stoker.builders import Actions, AddMode, PackedBinary, SanityPaths


class Java(PackedBinary):
    def install_files(self) -> Actions:
        yield from super().install_files() if self.installers() else self.copy_into_install(self.start_dir)

    def install(self) -> Actions:
        yield from super().install()
        yield AddMode(self.install_dir, 0o200, recursive=True)  # the licences come read-only

    def module_variables(self) -> dict[str, str | Path]:
        """The virtual machine uses SIGSEGV in normal work, so UCX must not take it for a crash."""
        return {"JAVA_HOME": self.install_dir, "UCX_ERROR_SIGNALS": ""}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/java", "bin/javac"], ["lib"]

    def sanity_commands(self) -> list[str]:
        return ["java -help", "javac -help"]
