"""The statements of a Tcl module file, for Environment Modules and for Lmod.

Lmod translates such a file to Lua and pastes some arguments into the result unquoted. Text that would suffer from this
is written twice, and the file picks the spelling that suits the tool.
"""

import re

from stoker.modules import lua
from stoker.modules.model import AddPath, SetVariable
from stoker.modules.shells import exact_alias, exact_export, flattened, on_one_line

_IS_LMOD = '[expr {[info exists ::ModuleTool] && $::ModuleTool eq "Lmod"}]'
_FROM_ENVIRONMENT = "[lindex [array get ::env {}] 1]"  # empty if it is not set


def quoted(text: str) -> str:
    """One word, in which nothing is substituted and no brace counts."""
    if re.fullmatch(r"[\w/.+:@=,-]+", text, re.ASCII):
        return text
    return f'"{_escaped(text)}"'


def _escaped(text: str) -> str:
    text = re.sub(r'["\\$\[\]{}]', r"\\\g<0>", text)
    return re.sub(r"[\0-\x09\x0b-\x1f\x7f]", lambda match: f"\\{ord(match[0]):03o}", text)


def _per_tool(text: str, for_lmod: str) -> str:
    if text == for_lmod:
        return quoted(text)
    return f"[lindex [list {quoted(text)} {quoted(for_lmod)}] {_IS_LMOD}]"


def _prose(text: str, reopening: str = "[===[\n") -> str:
    """Lmod wraps it in `[===[` and `]===]`. What can't stand in there becomes a Lua string between two such."""
    pieces = re.sub(r"(?:\]===|[^\0-\x7f]|\r)+", lambda match: f']===] .. "{_for_lua(match[0])}" .. {reopening}', text)
    return _per_tool(text, pieces)


def _for_lua(text: str) -> str:
    """The inside of a Lua string, in ASCII, since Lmod's built-in Tcl reads files as Latin-1."""
    data = lua.quoted(text)[1:-1].encode(errors="surrogateescape")
    return "".join(chr(byte) if byte < 128 else f"\\{byte}" for byte in data)


def _is_tame(text: str) -> bool:
    """Whether every module tool hands it to the shell as it is."""
    return text.isascii() and flattened(text) == text and not re.search("(^|[:=])~", text)


def _exactly(command: str, name: str, text: str, shell_commands: dict[str, str]) -> str:
    """Module tools trim some text and fail to quote newlines: let them see a tame value, then set the true one."""
    return f"{command}\t{quoted(name)}\t\t{quoted(flattened(text))}" + _in_shell(shell_commands)


def _in_shell(commands: dict[str, str], only_if: str = "") -> str:
    tests = {shell: f"[module-info mode load] && [module-info shelltype] eq {{{shell}}}{only_if}" for shell in commands}
    return "".join(f"\nif {{ {tests[shell]} }} {{ puts stdout {quoted(line)} }}" for shell, line in commands.items())


class TclWriter:
    def __init__(self, root: str) -> None:
        self.root = root

    def file(self, body: str) -> str:
        return f"#%Module\n{body}\n\n# Built with stoker\n"

    def help(self, text: str) -> str:
        return f"proc ModulesHelp {{ }} {{\n    puts stderr {_prose(text)}\n}}"

    def whatis(self, text: str) -> str:
        return f"module-whatis {_prose(text, reopening='[===[')}"

    def set_root(self) -> str:
        return f"set root {quoted(self.root)}"

    def conflict(self, name: str) -> str:
        return f"conflict {quoted(name)}"

    def extensions(self, names: str) -> str:
        return f"if {{ [llength [info commands extensions]] }} {{\n    extensions {quoted(names)}\n}}"

    def depends_on(self, name: str) -> str:
        # Environment Modules has `depends-on` from 5.1; before, `module load` does the same.
        word = quoted(name)
        return (
            f"if {{ [llength [info commands depends-on]] }} {{\n    depends-on {word}\n"
            f"}} else {{\n    module load {word}\n}}"
        )

    def depends_on_any(self, name: str, others: tuple[str, ...]) -> str:
        condition = " || ".join(["[module-info mode remove]", *(f"[is-loaded {quoted(other)}]" for other in others)])
        whichever = self.depends_on(name.rpartition("/")[0])
        return f"if {{ {condition} }} {{\n{whichever}\n}} else {{\n{self.depends_on(name)}\n}}"

    def load(self, name: str, others: tuple[str, ...], *, unloads: bool) -> str:
        also = "[module-info mode remove] || " if unloads else ""
        absent = " && ".join(f"![is-loaded {quoted(each)}]" for each in (name, *others))
        return f"if {{ {also}{absent} }} {{\n    module load {quoted(name)}\n}}"

    def unload(self, name: str) -> str:
        # Without the option, Environment Modules would refuse to load it again.
        word = quoted(name)
        choice = f"if {{ {_IS_LMOD} }} {{ module unload {word} }} else {{ module unload --not-req {word} }}"
        return f"if {{ [module-info mode load] }} {{\n    {choice}\n}}"

    def swap(self, module: str) -> str:
        package = quoted(module.rpartition("/")[0])
        condition = f"[module-info mode load] && ![is-loaded {quoted(module)}] && [is-loaded {package}]"
        return f"if {{ {condition} }} {{\n    module unload {package}\n}}"

    def set_variable(self, change: SetVariable) -> str:
        command = "pushenv" if change.push else "setenv"
        if change.reads:
            word = "".join(change.pieces(lambda text: _escaped(on_one_line(text)), _FROM_ENVIRONMENT.format))
            # Lmod has run all of the file before it loads a dependency, so only the shell knows what that sets.
            only_if = f" && {_IS_LMOD}" if _is_tame("".join(change.pieces(str, str))) else ""
            return f'{command}\t{change.name}\t\t"{word}"' + _in_shell(exact_export(change), only_if)
        if not _is_tame(change.value):
            return _exactly(command, change.name, change.value, exact_export(change))
        return f"{command}\t{change.name}\t\t{self._value(change.value)}"

    def add_path(self, change: AddPath) -> str:
        command = "append-path" if change.append else "prepend-path"
        if change.separator != ":":
            command += f" -d {_per_tool(change.separator, _for_lua(change.separator))}"
        for_lmod = _for_lua(change.path)
        word = self._value(change.path) if for_lmod == change.path else _per_tool(change.path, for_lmod)
        return f"{command}\t{change.name}\t\t{word}"

    def use_if_there(self, variable: str, folder: str) -> str:
        path = f"[file join {_FROM_ENVIRONMENT.format(variable)} {quoted(folder)}]"
        condition = f"[info exists ::env({variable})] && [file isdirectory {path}]"
        return f"if {{ {condition} }} {{\n    module use {path}\n}}"

    def alias(self, name: str, command: str) -> str:
        if not _is_tame(command) or command.endswith(";"):
            return _exactly("set-alias", name, command, exact_alias(name, command))
        return f"set-alias\t{quoted(name)}\t\t{quoted(command)}"

    def message(self, mode: str, text: str) -> str:
        mode = "remove" if mode == "unload" else mode
        return f"if {{ [module-info mode {mode}] }} {{\n    puts stderr {_prose(text.removesuffix(chr(10)))}\n}}"

    def _value(self, text: str) -> str:
        if self.root and (text + "/").startswith(self.root + "/"):
            rest = text[len(self.root) :]
            return f"$root{rest}" if not rest or quoted(rest) == rest else f'"$root{_escaped(rest)}"'
        return quoted(text)
