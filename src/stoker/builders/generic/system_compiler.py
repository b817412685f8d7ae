"""A module for a compiler that the system has."""

import re
import shlex
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import Actions, Asking, Probe
from stoker.builders.generic.bundle import Bundle
from stoker.builders.helpers import exists
from stoker.builders.parameters import Parameter
from stoker.modules.model import AddPath, Change, Module, SetVariable, variable_suffix
from stoker.recipe.model import Part, Recipe

_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")
_STANDALONE = {"PATH": ("bin",), "LD_LIBRARY_PATH": ("lib", "lib64"), "MANPATH": ("share/man",)}


class SystemCompiler(Bundle):
    """Installs no file: $EBROOT… is the compiler's own prefix, and $EBVERSION… its real version."""

    generate_standalone_module = Parameter[bool](False)

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return None if part.name in ("GCC", "GCCcore") else f"no support for {part.name} as a system compiler"

    def configure(self) -> Actions:
        program, version = yield from self._compiler()
        if self.version not in ("system", version):
            cause = f"the recipe says {self.version}, but {program} is version {version}"
            raise self.error(cause, "version", hint=f"write version = '{version}', or 'system' for whichever is there")

    def _compiler(self) -> Asking[tuple[Path, str]]:
        # The toolchain's wrappers come first on PATH, so the compiler itself is asked where it is.
        guess = f"COLLECT_GCC=/usr/bin/gcc\ngcc version {self.version}"
        answer = yield Probe("LC_ALL=C gcc -v 2>&1", placeholder=guess)
        named, version = (re.search(f"(?m)^{start}(\\S+)", answer or "") for start in ("COLLECT_GCC=", "gcc version "))
        if not (named and version):
            raise self.error("the system has no gcc", hint="install it, as with `apt-get install gcc g++ gfortran`")
        program = yield Probe(f'realpath "$(command -v {shlex.quote(named[1])})"', placeholder=named[1])
        return Path(program or named[1]), version[1]

    def finish_module(self, module: Module) -> Module:
        """What a site's hook leaves in its folder does not make that a prefix."""
        own = AddPath("CMAKE_PREFIX_PATH", str(self.install_dir))
        return super().finish_module(replace(module, changes=tuple(each for each in module.changes if each != own)))

    def module_changes(self) -> Asking[list[Change]]:
        program, version = yield from self._compiler()
        root, suffix = program.parent.parent, variable_suffix(self.name)
        changes: list[Change] = [SetVariable(f"EBROOT{suffix}", str(root)), SetVariable(f"EBVERSION{suffix}", version)]
        if self.generate_standalone_module and str(root) not in _SYSTEM_PREFIXES:  # they'd shadow the stack
            for name, folders in _STANDALONE.items():
                for folder in folders:
                    if (yield from exists(root / folder, "filled-dir")):
                        changes.append(AddPath(name, str(root / folder)))
        return changes + (yield from super().module_changes())
