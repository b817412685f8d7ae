"""Scan any text as Tcl. Variables that are set once are filled in."""

import re
from collections import Counter

from stoker.store.query.mentions.model import ModuleMentions

_COMMENT = re.compile(r"(?:^|;)[ \t]*#.*", re.MULTILINE)
_HELP = re.compile(r"^[ \t]*(?:proc[ \t]+ModulesHelp[ \t]*\{[ \t]*\}|module-whatis|puts[ \t]+stderr)[ \t]*\{", re.M)
_BRACE = re.compile(r"\\.|[{}]")
_SET = re.compile(r"\bset[ \t]+(\w+)[ \t]+(.*)")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_FILE_JOIN = re.compile(r"\[file[ \t]+join[ \t]+([^][\n]*)\]")
_COMMAND = re.compile(r"""(?:"[^"\n]*"|[^][{};\n])+""")
_LONGEST_TEXT = 4096  # no path is longer, and filling in could double a text again and again
_AS_IN_LUA = {
    **{f"module {verb}": "load" for verb in ("load", "add", "try-load", "try-add", "load-any", "add-any")},
    **{f"module {verb}": "load" for verb in ("switch", "swap")},
    **{f"module {verb}": "unload" for verb in ("unload", "rm", "del", "remove")},
    "module-whatis": "whatis",
    "is-loaded": "isloaded",
    "is-avail": "isAvail",
    "module-hide": "hide",
    "module-forbid": "forbid",
}


def scan_tcl(text: str) -> ModuleMentions:
    found = ModuleMentions()
    code = _filled_in(_COMMENT.sub("", _without_help(re.sub(r"\\\r?\n", " ", text))))
    for command in _COMMAND.finditer(code):
        words = [word for word in command[0].replace('"', " ").split() if not word.startswith("-")]
        if not words:
            continue
        length = 2 if words[0] == "module" else 1
        name, arguments = " ".join(words[:length]), words[length:]
        goes_on = code.startswith(("[", "{"), command.end())
        is_plain = not (goes_on or any("$" in word for word in arguments))
        found.add_call(_AS_IN_LUA.get(name, name.replace("-", "_")), arguments, is_plain=is_plain)
        found.others.append(words[0])  # the first of a list
    return found


def _without_help(text: str) -> str:
    kept, position = [], 0
    while start := _HELP.search(text, position):
        depth = 1
        for brace in _BRACE.finditer(text, start.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                kept.append(text[position : start.start()])
                position = brace.end()
                break
        else:
            break
    return "".join([*kept, text[position:]])


def _filled_in(code: str) -> str:
    times_set = Counter(re.findall(r"\b(?:set|append|lappend|foreach)[ \t]+(\w+)", code))
    constants: dict[str, str] = {}
    lines = []
    for line in code.splitlines():
        line = _VARIABLE.sub(lambda found: constants.get(found[1] or found[2], found[0]), line)
        line = _FILE_JOIN.sub(lambda found: "/".join(found[1].replace('"', " ").split()), line)
        if (setting := _SET.search(line)) and times_set[setting[1]] == 1:
            value = setting[2].strip(' \t"{}')
            if len(value) < _LONGEST_TEXT and not re.search(r"[][$;\s]", value):
                constants[setting[1]] = value
        lines.append(line)
    return "\n".join(lines)
