"""The code that a module brings along, which can only be followed while the module loads."""

from collections.abc import Mapping

from stoker.modules.calls import ModuleHost
from stoker.modules.model import Syntax


def run_code(text: str, syntax: Syntax, host: ModuleHost, variables: Mapping[str, str]) -> None:
    """Raises CodeError. The readers start no program and write no file."""
    if syntax == "Lua":
        from stoker.modules.lua_reader import run_lua as run
    else:
        from stoker.modules.tcl_reader import run_tcl as run

    run(text, host, variables)
