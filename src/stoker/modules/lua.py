"""The statements of a Lua module file."""

import re
from collections.abc import Callable

from stoker.modules.model import AddPath, SetVariable
from stoker.modules.shells import exact_alias, exact_export, flattened, on_one_line


def quoted(text: str) -> str:
    escapes = {'"': '\\"', "\\": "\\\\", "\n": "\\n"}
    return '"' + re.sub(r'["\\\0-\x1f\x7f]', lambda m: escapes.get(m[0]) or f"\\{ord(m[0]):03}", text) + '"'


def _long(text: str) -> str:
    """A string that reads as it was written, where Lua's long brackets can hold it."""
    if re.search(r"[\0\r]", text):
        return quoted(text)
    level = "=="
    while f"]{level}]" in text + "]":
        level += "="
    swallowed = "\n" if text.startswith("\n") else ""
    return f"[{level}[{swallowed}{text}]{level}]"


def _in_shell(commands: dict[str, str]) -> str:
    return "".join(
        f'\nif myShellType() == "{shell}" then execute{{cmd={quoted(command)}, modeA={{"load"}}}} end'
        for shell, command in commands.items()
    )


def _joined(change: SetVariable, of_text: Callable[[str], str]) -> str:
    return " .. ".join(change.pieces(of_text, lambda variable: f'(os.getenv({quoted(variable)}) or "")')) or '""'


class LuaWriter:
    def __init__(self, root: str) -> None:
        self.root = root

    def file(self, body: str) -> str:
        return f"{body}\n\n-- Built with stoker\n"

    def help(self, text: str) -> str:
        return f"help({_long(text)})"

    def whatis(self, text: str) -> str:
        return f"whatis({_long(text)})"

    def set_root(self) -> str:
        return f"local root = {quoted(self.root)}"

    def conflict(self, name: str) -> str:
        return f"conflict({quoted(name)})"

    def extensions(self, names: str) -> str:
        condition = 'convertToCanonical(LmodVersion()) >= convertToCanonical("8.2.8")'
        return f"if {condition} then\n    extensions({quoted(names)})\nend"

    def depends_on(self, name: str) -> str:
        return f"depends_on({quoted(name)})"

    def depends_on_any(self, name: str, others: tuple[str, ...]) -> str:
        condition = " or ".join(['mode() == "unload"', *(f"isloaded({quoted(other)})" for other in others)])
        whichever = self.depends_on(name.rpartition("/")[0])
        return f"if {condition} then\n    {whichever}\nelse\n    {self.depends_on(name)}\nend"

    def load(self, name: str, others: tuple[str, ...], *, unloads: bool) -> str:
        also = 'mode() == "unload" or ' if unloads else ""
        absent = " and ".join(f"not isloaded({quoted(each)})" for each in (name, *others))
        return f"if {also}{absent} then\n    load({quoted(name)})\nend"

    def unload(self, name: str) -> str:
        return f"unload({quoted(name)})"

    def swap(self, module: str) -> str:
        return "-- Lmod itself unloads any other version"

    def set_variable(self, change: SetVariable) -> str:
        start = f"{'pushenv' if change.push else 'setenv'}({quoted(change.name)}, "
        # Lmod leaves a newline unquoted, so the shell would run the rest of the value as a command.
        if re.search(r"[\n\r]", "".join(change.pieces(str, str))):
            value = _joined(change, lambda text: quoted(on_one_line(text) if change.reads else flattened(text)))
            return f"{start}{value})" + _in_shell(exact_export(change))
        return f"{start}{_joined(change, self._value)})"

    def add_path(self, change: AddPath) -> str:
        function = "append_path" if change.append else "prepend_path"
        separator = "" if change.separator == ":" else f", {quoted(change.separator)}"
        return f"{function}({quoted(change.name)}, {self._value(change.path)}{separator})"

    def use_if_there(self, variable: str, folder: str) -> str:
        path = f"pathJoin(os.getenv({quoted(variable)}) or {quoted(f'{variable}_NOT_DEFINED')}, {quoted(folder)})"
        return f'if isDir({path}) then\n    prepend_path("MODULEPATH", {path})\nend'

    def alias(self, name: str, command: str) -> str:
        if re.search(r"[\n\r]|;\s*$", command):
            return f"set_alias({quoted(name)}, {quoted(flattened(command))})" + _in_shell(exact_alias(name, command))
        return f"set_alias({quoted(name)}, {quoted(command)})"

    def message(self, mode: str, text: str) -> str:
        line = text if text.endswith("\n") else text + "\n"
        return f'if mode() == "{mode}" then\n    io.stderr:write({_long(line)})\nend'

    def _value(self, text: str) -> str:
        if self.root and text == self.root:
            return "root"
        # pathJoin tidies what it joins, so only a tidy path may go through it.
        if text.startswith(self.root + "/") and re.fullmatch(r"(/\w[\w.+-]*)+", text) and self.root:
            return f"pathJoin(root, {', '.join(map(quoted, text[len(self.root) + 1 :].split('/')))})"
        return quoted(text)
