"""What the installers of MATLAB and of its runtime have in common."""

import re
from pathlib import Path

from stoker.builders import Actions, AddMode, PackedBinary, Parameter, Read, Remove, SetEnv, Write, matches, quoted

# The installer may end with status 0 after any of these.
_FAILURE = re.compile(
    r"^.*(invalid File Installation Key|Not a valid key|All selected products are already installed"
    r"|encountered an unexpected error|Error: Unable to write to|Exiting with status -\d|End - Unsuccessful).*",
    re.MULTILINE,
)


class MathWorksInstaller(PackedBinary):
    ignores = ["install_cmd", "install_cmds"]
    java_options = Parameter[str]("-Xmx256m")

    def run_installer(self, settings: dict[str, object], *options: str, template: str = "") -> Actions:
        """The settings follow the lines of the template, which a patch may have used to choose products."""
        answers = self.build_dir / "my_installer_input.txt"
        settings = {"destinationFolder": self.install_dir, **settings}
        kept = (line for line in template.splitlines() if line.strip() and not line.startswith("#"))
        lines = [line for line in kept if line.partition("=")[0].strip() not in settings]
        yield Write(answers, "\n".join([*lines, *(f"{name}={value}" for name, value in settings.items()), ""]))
        for pattern in ("install", "bin/glnxa64", "sys/java/jre/glnxa64/jre/bin"):  # an ISO image keeps no modes
            for path in (yield from matches(pattern, self.start_dir, guess=True)):
                yield AddMode(path, 0o100, recursive=True)
        yield SetEnv({"DISPLAY": None})
        command = [quoted(self.start_dir / "install"), *options, "-inputFile", answers]
        done = yield self.run_step("install", *command, env={"_JAVA_OPTIONS": self.java_options})
        yield Remove(answers)  # it may hold a key
        report = (yield Read(Path(str(settings["outputFile"])))) if "outputFile" in settings else None
        if failure := _FAILURE.search(f"{done.output}\n{report or ''}"):
            raise self.error(f"the installer of {self.name} failed: {failure[0].strip()}", "sources")

    def module_variables(self) -> dict[str, str]:
        return {"_JAVA_OPTIONS": self.java_options} if self.java_options else {}
