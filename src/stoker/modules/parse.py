"""Read a module file that another tool wrote, or that someone edited. Lmod is asked only about unusual code."""

import re
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.modules.calls import LOADS, PATH_TESTS, Call, CodeError, PathKind, change_of, is_among
from stoker.modules.code import run_code
from stoker.modules.model import AddPath, Change, Module, SetVariable, Syntax, root_of
from stoker.system.text import decode

MAX_BYTES = 4 << 20

_OWN_PLACE = re.compile(r"myFileName|hierarchyA|inherit|ModulesCurrentModulefile|info\s+script")
_ONLY_WHEN_LOADING = ("execute", "unsetenv", "remove_path", "unset_alias", "try_load", "LmodError", "conflict")


def read_module_file(path: Path, name: str) -> Module:
    text = _text_of(path)
    syntax: Syntax = "Lua" if path.suffix == ".lua" else "Tcl"
    try:
        return parse(text, name, syntax)
    except CodeError as error:
        from stoker.modules.lmod import NO_TOOL_HINT, find_tool, module_from_file

        if find_tool() is None:
            cause = "reading this needs a module tool, and there is none"
            raise InputError(cause, file=path, line=error.line, hint=NO_TOOL_HINT) from None
        module = module_from_file(path, name)
    if _OWN_PLACE.search(text):  # it can't run from anywhere else
        return module
    # The rest may come out differently in the environment that it is loaded into.
    kept = (change for change in module.changes if _names_the_install(change) or _leads_into(module.root, change))
    return _with_footer(replace(module, changes=tuple(kept), aliases={}), text, syntax)


def parse(text: str, name: str, syntax: Syntax) -> Module:
    """Raises CodeError. A file whose effect depends on where it is loaded becomes its module's footer, as a whole."""
    reading = _Reading(name)
    run_code(text, syntax, reading, {})
    facts = {label: value.strip() for label, _, value in (line.partition(":") for line in reading.whatis)}
    module = Module(
        name=name,
        root="",
        loads=tuple(reading.loads),
        reloads=reading.reloads,
        changes=tuple(reading.changes),
        aliases=reading.aliases,
        conflict=reading.conflict,
        description=facts.get("Description", ""),
        homepage=facts.get("Homepage", ""),
        whatis=tuple(reading.whatis),
        extensions=tuple(reading.extensions),
    )
    module = replace(module, root=root_of(module))
    return _with_footer(module, text, syntax) if reading.depends_on_surroundings() else module


def _with_footer(module: Module, text: str, syntax: Syntax) -> Module:
    return replace(module, lua_footer=text, tcl_footer=text).written_in(syntax)


class _Reading:
    """Notes what a file does on a first load. What may differ from load to load is left to the footer."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.loads: dict[str, None] = {}
        self.reloads = False
        self.changes: list[Change] = []
        self.aliases: dict[str, str] = {}
        self.conflict: str | None = None
        self.whatis: list[str] = []
        self.extensions: list[tuple[str, str]] = []
        self._is_certain = True  # every load would have done the same so far
        self._has_guessed = False  # at a variable, so that it may be in a branch that no load takes
        self._strangers: set[str] = set()  # modules that it asked about or unloaded, and has not loaded since

    def depends_on_surroundings(self) -> bool:
        return not self._is_certain or bool(self._strangers)

    def getenv(self, variable: str) -> str | None:
        self._is_certain, self._has_guessed = False, True
        return ""

    def is_loaded(self, module: str) -> bool:
        if not is_among(module, [self.name, *self.loads]):
            self._strangers.add(module)
        return is_among(module, self.loads)

    def exists(self, path: str, kind: PathKind) -> bool:
        self._is_certain = False
        return PATH_TESTS[kind](path)

    def perform(self, call: Call) -> None:
        match call.function, call.arguments:
            case _ if change := change_of(call):
                if _names_the_install(change) or not self.depends_on_surroundings():
                    self.changes.append(change)
            case "set_alias", (name, command):
                if not self.depends_on_surroundings():
                    self.aliases[name] = command
            case "whatis", (line,):
                self.whatis.append(line)
            case "conflict", (name,) if self.conflict is None and is_among(name, [self.name]):
                self.conflict = name
            case "extensions", texts:
                labels = (label.strip().rpartition("/") for text in texts for label in text.split(","))
                self.extensions += ((name, version) for name, _, version in labels if name)
            case "unload", names:
                self.reloads = True
                self._strangers.update(name for name in names if not is_among(name, [self.name]))
            case function, names if function in LOADS:
                self.loads.update(dict.fromkeys(() if self._has_guessed else names))
                self._strangers = {other for other in self._strangers if not is_among(other, names)}
            case function, _ if function in _ONLY_WHEN_LOADING:
                self._is_certain = False
            case _:
                raise CodeError


def _names_the_install(change: Change) -> bool:
    return isinstance(change, SetVariable) and change.name.startswith(("EBROOT", "EBVERSION"))


def _leads_into(root: str, change: Change) -> bool:
    return bool(root) and isinstance(change, AddPath) and Path(change.path).is_relative_to(root)


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"the module file is larger than {MAX_BYTES >> 20} MiB", file=path)
    text = decode(data, keep_bytes=True)  # it holds paths, whose bytes must survive
    if "\0" in text or not (path.suffix == ".lua" or text.startswith("#%Module")):
        raise InputError("this is not a module file", file=path, hint="it is plain text, in Lua or after #%Module")
    return text
