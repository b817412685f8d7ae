"""Another name for a module, as Java/17 is for Java/17.0.15."""

from stoker.actions import Actions
from stoker.builders.base import Builder
from stoker.builders.parameters import Parameter
from stoker.modules.model import Module


class ModuleRC(Builder):
    check_version = Parameter[bool](True)

    def configure(self) -> Actions:
        targets = [need for need in self.context.spec.needs if not (need.is_toolchain or need.build_only)]
        if len(targets) != 1 or targets[0].name != self.name:
            raise self.error(f"an alias needs exactly one dependency, which is a {self.name}", "dependencies")
        if self.check_version and not targets[0].version.startswith(self.version):
            cause = f"the version {self.version} is not the start of {targets[0].version}, which it stands for"
            raise self.error(cause, "version", hint="set check_version = False if that is meant")
        yield from ()

    def finish_module(self, module: Module) -> Module:
        return Module(name=module.name, root=module.root, alias_of=module.loads[-1], module_class=module.module_class)
