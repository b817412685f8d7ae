"""Aliases and default versions: lines in the `.modulerc.lua` or `.modulerc` beside a package's module files.

The functions that edit take the file's text (empty if there is none) and return the new text, which is empty when
nothing is left. They leave all other lines alone.
"""

import re
from pathlib import Path

from stoker.modules import lua, tcl
from stoker.modules.model import Syntax
from stoker.system.text import decode

DEFAULT = "default"
"""The alias that `module load NAME` follows."""

_HEADER = "#%Module"
_LUA_LINE = re.compile(r"""\s*module_version\s*\(\s*(["'].*?["'])\s*\)\s*;?\s*(--.*)?""")
_TCL_LINE = re.compile(r"\s*module-version\s+([^;#]+?)\s*(;\s*(#.*)?)?")
_TCL_VERSION = re.compile(r"""^\s*set\s+ModulesVersion\s+"?([^"\s]+)""", re.MULTILINE)


def modulerc_name(syntax: Syntax) -> str:
    return ".modulerc.lua" if syntax == "Lua" else ".modulerc"


def render_alias(alias: str, target: str, syntax: Syntax) -> str:
    """The line that makes `alias` (as Java/17, or Java/default) mean `target` (as Java/17.0.15)."""
    return _line(target, [alias.rpartition("/")[2]], syntax)


def with_alias(text: str, alias: str, target: str, syntax: Syntax) -> str:
    lines = without_alias(text, alias, syntax).splitlines() or ([_HEADER] if syntax == "Tcl" else [])
    return "\n".join([*lines, render_alias(alias, target, syntax)]) + "\n"


def without_alias(text: str, alias: str, syntax: Syntax) -> str:
    version = alias.rpartition("/")[2]
    kept = []
    for line in text.splitlines():
        target, *versions = _words(line, syntax) or [""]
        if version not in versions:
            kept.append(line)
        elif others := [other for other in versions if other != version]:
            kept.append(_line(target, others, syntax))
    return "\n".join(kept) + "\n" if any(line.strip() not in ("", _HEADER) for line in kept) else ""


def with_default(text: str, module: str, syntax: Syntax) -> str:
    return with_alias(text, DEFAULT, module, syntax)


def without_target(text: str, module: str, syntax: Syntax) -> str:
    """Drop every alias of a module, and its mark as the default."""
    for alias, target in aliases_in(text, module.rpartition("/")[0], syntax).items():
        if target == module:
            text = without_alias(text, alias, syntax)
    return text


def aliases_in(text: str, name: str, syntax: Syntax) -> dict[str, str]:
    """Full alias to full target, for the package `name`. The default is the alias NAME/default."""
    aliases = {}
    for line in text.splitlines():
        target, *versions = _words(line, syntax) or [""]
        if target.startswith(("/", "./")) or "/" not in target:
            target = f"{name}/{target.rpartition('/')[2]}"
        aliases.update({f"{name}/{version}": target for version in versions})
    return aliases


def read_aliases(modules: Path, name: str) -> dict[str, str]:
    """The aliases of the package `name` in a folder of $MODULEPATH, with the default however it is marked."""
    folder = modules / name
    aliases = {}
    if marked := _TCL_VERSION.search(_read(folder / ".version")):
        aliases[f"{name}/{DEFAULT}"] = f"{name}/{marked[1]}"
    aliases |= aliases_in(_read(folder / ".modulerc"), name, "Tcl")
    aliases |= aliases_in(_read(folder / ".modulerc.lua"), name, "Lua")
    if (folder / DEFAULT).is_symlink():
        aliases[f"{name}/{DEFAULT}"] = f"{name}/{(folder / DEFAULT).readlink().name.removesuffix('.lua')}"
    return aliases


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _line(target: str, versions: list[str], syntax: Syntax) -> str:
    if syntax == "Lua":
        return f"module_version({', '.join(map(lua.quoted, [target, *versions]))})"
    return f"module-version {' '.join(map(tcl.quoted, [target, *versions]))}"


def _words(line: str, syntax: Syntax) -> list[str]:
    if match := (_LUA_LINE if syntax == "Lua" else _TCL_LINE).fullmatch(line):
        return re.findall(r"""[^\s,"'{}]+""", match[1])
    return []
