"""What loading a module does, as data."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.naming import PackageId

Syntax = Literal["Lua", "Tcl"]

_DOLLAR = re.compile(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


class SetVariable(Struct, frozen=True, tag="set", omit_defaults=True):
    """The value may take in those that other variables have when the module is loaded."""

    name: str
    value: str
    base: str | None = None  # a variable that goes before `value`
    more: tuple[tuple[str, str], ...] = ()  # after it: variables, each with the text that follows it
    push: bool = False  # unloading brings the earlier value back

    @property
    def reads(self) -> list[str]:
        return [*filter(None, [self.base]), *(variable for variable, _ in self.more)]

    def pieces(self, of_text: Callable[[str], str], of_variable: Callable[[str], str]) -> list[str]:
        """The value, with each of its texts and variables as these functions spell it."""
        pieces = []
        for variable, text in ((self.base, self.value), *self.more):
            pieces += [of_variable(variable)] if variable else []
            pieces += [of_text(text)] if text else []
        return pieces


class AddPath(Struct, frozen=True, tag="path"):
    name: str
    path: str  # absolute
    append: bool = False
    separator: str = ":"


Change = SetVariable | AddPath


class Module(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str  # of its package
    root: str  # the install folder
    loads: tuple[str, ...] = ()  # modules to load first
    changes: tuple[Change, ...] = ()  # in the order of the file: the last path prepended comes first
    aliases: dict[str, str] = {}
    conflict: str | None = None
    description: str = ""
    homepage: str = ""
    help_sections: dict[str, str] = {}  # by title: usage, examples, citing, contacts
    whatis: tuple[str, ...] = ()  # empty: made from the description and homepage
    extensions: tuple[tuple[str, str], ...] = ()  # names and versions
    load_message: str = ""
    unload_message: str = ""
    lua_footer: str = ""  # the recipe's own code, unlike all the text above
    tcl_footer: str = ""
    module_class: str = "base"
    alias_of: str | None = None  # a ModuleRC recipe: no file of its own, but a line in .modulerc
    reloads: bool = False  # `loads` are unloaded first
    swaps: bool = False  # it takes the place of another version that is loaded
    loaded_as: str = ""  # as `module load` takes it, if that is not `name`
    opens: tuple[str, ...] = ()  # folders for $MODULEPATH, once `loads` are loaded
    choices: tuple[tuple[str, ...], ...] = ()  # one of `loads`, then other versions that do instead if they are loaded
    opens_for_users: tuple[tuple[str, str], ...] = ()  # a variable and a folder below it, which counts if it exists

    @property
    def footer_syntax(self) -> Syntax:
        return "Lua" if self.lua_footer else "Tcl"

    def others_for(self, name: str) -> tuple[str, ...]:
        return next((group[1:] for group in self.choices if group[0] == name), ())

    def written_in(self, syntax: Syntax) -> "Module":
        """Only the footer of its file's syntax counts."""
        return replace(self, tcl_footer="") if syntax == "Lua" else replace(self, lua_footer="")


def variable_suffix(name: str) -> str:
    """What follows EBROOT and EBVERSION for a package."""
    return name.replace("+", "plus").replace("-", "min").replace(".", "").upper()


def root_of(module: Module) -> str:
    """The install folder that its variables name, if any."""
    variables = {c.name: c.value for c in module.changes if isinstance(c, SetVariable) and not c.reads}
    roots = (value for name, value in variables.items() if name.startswith("EBROOT"))
    return variables.get(f"EBROOT{variable_suffix(PackageId.of(module.name).name)}") or next(roots, "")


def recipe_variable(name: str, text: str) -> SetVariable:
    """An entry of `modextravars`: $NAME and ${NAME} stand for a variable, and $$ for a dollar. All else is text."""
    first, *rest = _DOLLAR.split(text)
    pieces = [("", first)]
    for dollar, bare, braced, following in zip(*[iter(rest)] * 4, strict=True):
        if dollar:
            pieces[-1] = (pieces[-1][0], f"{pieces[-1][1]}${following}")
        else:
            pieces.append((bare or braced, following))
    (base, value), *more = pieces if pieces[0][1] or len(pieces) == 1 else pieces[1:]
    return SetVariable(name, value, base or None, tuple(more))
