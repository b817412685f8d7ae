"""What the scanners of both syntaxes find. They go by the names of Lmod's functions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Demand = Literal["loads", "requires", "alias of"]

DEMANDS: dict[str, Demand] = {
    **dict.fromkeys(("load", "always_load", "try_load", "load_any", "mgrload"), "loads"),
    **dict.fromkeys(("depends_on", "depends_on_any"), "loads"),
    **dict.fromkeys(("prereq", "prereq_all", "prereq_any"), "requires"),
}
_INCLUDES = ("dofile", "loadfile", "source")
_SETTERS = ("setenv", "pushenv", "prepend_path", "append_path", "set_alias", "set_shell_function")
_WITHOUT_NEED = (
    *("help", "whatis", "extensions", "add_property", "family", "conflict", "unload", "always_unload", "remove_path"),
    *("isloaded", "isAvail", "hide_version", "hide_modulefile", "hide", "forbid"),
    *("LmodMessage", "LmodWarning", "LmodError", "io.stderr:write", "puts"),
)


@dataclass
class ModuleMentions:
    demands: list[tuple[Demand, str]] = field(default_factory=list)  # with a name as `module load` takes it
    marks: list[str] = field(default_factory=list)  # the modules that `module_version` gives a second name
    includes: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)  # of variables, which may hold paths
    others: list[str] = field(default_factory=list)  # texts whose purpose is not known
    computes: bool = False  # it works out the name of a module, so any of the other texts may be a part of it

    def add_call(self, function: str, texts: Sequence[str], *, is_plain: bool) -> None:
        """`is_plain`: the texts are the arguments, and not just pieces of them."""
        if function in _WITHOUT_NEED:
            return
        if function in _SETTERS:
            self.values += texts
        elif function in DEMANDS and is_plain:
            self.demands += [(DEMANDS[function], text) for text in texts]
        elif function == "module_alias" and is_plain:
            self.demands += [("alias of", text) for text in texts[1:]]
        elif function == "module_version" and is_plain:
            self.marks += texts[:1]
        else:
            self.computes |= function in (*DEMANDS, "module_alias")
            self.includes += texts if function in _INCLUDES else ()
            self.others += texts
