"""A module that gives a user's shell the compilers, flags and RPATH wrappers of a build."""

from stoker.actions import Actions, Asking, Probe, Write
from stoker.builders.generic.bundle import Bundle
from stoker.builders.helpers import exists, matches, wrapper_dir
from stoker.builders.parameters import Parameter
from stoker.modules.model import AddPath, Change, SetVariable
from stoker.toolchains.wrappers import LINKERS, RunPath, compiler_wrapper, linker_wrapper

_WRAPPERS = "bin/rpath_wrappers"


class BuildEnv(Bundle):
    build_env_vars = Parameter[bool](True)
    python_executable = Parameter[str | None]("python3")
    ignores = ["python_executable"]  # the wrappers are shell scripts

    def install(self) -> Actions:
        """Of the same programs as this build's own wrappers, but with no folder of this build in them."""
        own = wrapper_dir(self.context)
        plain = {"PATH": ":".join(entry for entry in self.env["PATH"].split(":") if entry != str(own))}
        path = RunPath(
            entries=[*map(str, self.settings.rpath_override_dirs), "$ORIGIN", "$ORIGIN/../lib", "$ORIGIN/../lib64"],
            lasting=[str(self.settings.software_dir)],
            passing=[],
            filters=self.settings.rpath_filter,
        )
        for wrapper in (yield from matches("*", own, "file")):
            if real := (yield Probe(f"type -P {wrapper.name}", None, env=plain)):
                text = linker_wrapper(real, path) if wrapper.name in LINKERS else compiler_wrapper(real, path)
                yield Write(self.install_dir / _WRAPPERS / wrapper.name, text, executable=True, quiet=True)

    def module_changes(self) -> Asking[list[Change]]:
        changes = yield from super().module_changes()
        if self.build_env_vars:
            names = sorted(name.removeprefix("EBVAR") for name in self.env if name.startswith("EBVAR"))
            changes += [SetVariable(name, self.env[f"EBVAR{name}"]) for name in names]
        if (yield from exists(wrappers := self.install_dir / _WRAPPERS, "dir")):
            leads_the_compiler = str(wrapper_dir(self.context)) in self.env.get("COMPILER_PATH", "").split(":")
            changes += [AddPath(name, str(wrappers)) for name in ("PATH", *["COMPILER_PATH"] * leads_the_compiler)]
        return changes
