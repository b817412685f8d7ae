"""An install is a depot of Julia's, with the packages in packages/ and one environment that names them."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import Actions, Asking, Probe, SetEnv, Write
from stoker.builders.base import Builder
from stoker.builders.helpers import leading, matches, quoted
from stoker.builders.parameters import Parameter
from stoker.modules.model import Module
from stoker.plan.network import may_download

BUILD = "Pkg.build"

_NO_PACKAGES = 'name = "Empty"\nuuid = "8f1d3c52-6a0e-4b7d-9c41-2e5b7a90d6f3"\n[packages]\n'

# To Julia an empty entry stands for its own folders, which must stay on these paths.
_LUA = """\
if mode() == "load" and os.getenv("{name}") == nil then setenv("{name}", ":") end
append_path("{name}", {path})"""
_TCL = """\
if {{ [ module-info mode load ] && ![ info exists env({name}) ] }} {{ setenv {name} : }}
append-path {name} {path}"""


def _text(value: object) -> str:
    """A string of Julia's."""
    return json.dumps(str(value), ensure_ascii=False).replace("$", r"\$")


class UsesJulia(Builder):
    parameters = {"exts_filter": ("julia -e 'using %(ext_name)s'", ""), "options": {}}
    download_pkg_deps = Parameter[bool](False)

    prebuilt = True  # artifacts are, and a precompiled package needs the libjulia of the process that loads it

    @property
    def _environment(self) -> Path:
        if (julia := self.dependency("Julia")) is None:
            raise self.error("Julia is not among the dependencies", "dependencies", hint="add it")
        return self.install_dir / f"environments/v{leading(julia.version, 2)}"

    def enter_depot(self) -> Actions:
        """Julia writes to the first depot, and reads the others. The user's own stays out."""
        own = f"{self.env.get('HOME')}/.julia"
        project = self._environment / "Project.toml"
        depots = [path for path in (yield from self._ask("Base.DEPOT_PATH")) if path != own]
        projects = [path for path in (yield from self._ask("Base.load_path()")) if not path.startswith(own)]
        if not may_download(self.recipe.name, self.settings):  # Pkg fetches a registry unless it finds one
            yield Write((spare := self.context.scratch_dir / "julia") / "registries/Empty/Registry.toml", _NO_PACKAGES)
            depots.append(str(spare))
        yield SetEnv(
            {
                "JULIA_DEPOT_PATH": ":".join(dict.fromkeys([str(self.install_dir), *depots])),
                "JULIA_LOAD_PATH": ":".join(dict.fromkeys([str(project), *projects])),
                "JULIA_PKG_OFFLINE": None if self.download_pkg_deps else "true",
                "JULIA_PKG_PRECOMPILE_AUTO": "true",
            }
        )

    def _ask(self, expression: str) -> Asking[list[str]]:
        if (answer := (yield Probe(f"julia -E {quoted(expression)}", placeholder="[]"))) is None:
            raise self.error("julia does not run", "dependencies")
        return re.findall(r'"([^"]*)"', answer)

    def adopt_dependencies(self) -> Actions:
        """The environment must name every package that this one uses, also those of other installs."""
        for loaded in self.context.loaded.values():
            for project in (yield from matches("packages/*/Project.toml", loaded.root)):
                yield self.run(self.develop(project.parent))

    def develop(self, folder: Path) -> str:
        """The command that adds a package to the environment where it lies, and builds it."""
        steps = (
            "using Pkg",
            f"Pkg.activate({_text(self._environment)})",
            f"Pkg.develop(PackageSpec(path={_text(folder)}); preserve=PRESERVE_ALL)",
            f"{BUILD}({_text(folder.name)})",
        )
        return f"julia -e {quoted('; '.join(steps))}"

    def finish_module(self, module: Module) -> Module:
        paths = {"JULIA_DEPOT_PATH": self.install_dir, "JULIA_LOAD_PATH": self._environment / "Project.toml"}
        lua = [_LUA.format(name=name, path=json.dumps(str(path))) for name, path in paths.items()]
        tcl = [_TCL.format(name=name, path=path) for name, path in paths.items()]
        return replace(
            module,
            lua_footer="\n".join(filter(None, [*lua, module.lua_footer])),
            tcl_footer="\n".join(filter(None, [*tcl, module.tcl_footer])),
        )
