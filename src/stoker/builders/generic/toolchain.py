"""A module that loads the compilers and libraries of a toolchain."""

from stoker.actions import Asking
from stoker.builders.generic.bundle import Bundle
from stoker.builders.parameters import Parameter
from stoker.modules.model import Change, SetVariable, variable_suffix


class Toolchain(Bundle):
    set_env_external_modules = Parameter[bool](False)

    def module_changes(self) -> Asking[list[Change]]:
        """External modules don't set EBROOT and EBVERSION themselves, so the toolchain's module can do it."""
        changes = yield from super().module_changes()
        if self.set_env_external_modules:
            external = {need.module for need in self.context.spec.needs if need.external and not need.build_only}
            for loaded in self.context.loaded.values():
                if loaded.module in external:
                    changes.append(SetVariable(f"EBROOT{variable_suffix(loaded.name)}", str(loaded.root)))
                    changes.append(SetVariable(f"EBVERSION{variable_suffix(loaded.name)}", loaded.version))
        return changes
