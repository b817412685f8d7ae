"""The shell scripts that give every link its RPATH. Besides what they wrap, they only start awk, for response files."""

import re
from collections.abc import Sequence
from shlex import quote

from msgspec import Struct

LINKERS = ("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold")
SYSTEM_FOLDERS = ("/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib32", "/usr/lib64")

# Prints the words of a response file, one to a line. GCC and binutils take quotes, and a backslash even within them.
_WORDS_OF_FILE = r"""
{
    line = $0 "\n"
    size = length(line)
    for (at = 1; at <= size; at++) {
        letter = substr(line, at, 1)
        if (escaped) { word = word letter; escaped = 0 }
        else if (letter == "\\") escaped = 1
        else if (quote != "") { if (letter == quote) quote = ""; else word = word letter }
        else if (letter == "\"" || letter == "\047") quote = letter
        else if (!index(" \t\n\r\f\v", letter)) word = word letter
        else if (word != "") { print word; word = "" }
    }
}
"""

# Leaves the folders in $rpath. $unfit is set for a link that can't have any, and $asked by the flag `only_with`.
_SCAN = """\
#!/bin/sh
set -f
newline='
'
IFS=$newline rpath={rpath} previous= files= unfit= asked=
scan_file() {{
    case $files in *"<$1>"*) return ;; esac
    files="$files<$1>"
    [ -f "$1" ] || return
    words=$(LC_ALL=C LD_LIBRARY_PATH= LD_PRELOAD= command -p awk {words_of_file} < "$1") || exit
    scan $words
}}
scan_list() {{
    IFS=,
    set -- $1
    IFS=$newline
    scan "$@"
}}
scan() {{
    for word do
        case $word in
            @*) scan_file "${{word#@}}"; continue ;;
            -Wl,*) scan_list "${{word#-Wl,}}"; continue ;;
            -Xlinker) continue ;;
        esac
        case $previous in -L|--library-path) word=-L$word ;; esac
        previous=$word
        case $word in
            -L/*) add "${{word#-L}}" ;;
            --library-path=/*) add "${{word#*=}}" ;;
            -r|-Ur|--relocatable|--no-dynamic-linker|-static-pie) unfit=1 ;;
            {only_with}) asked=1 ;;
        esac
    done
}}
add() {{
    folder=${{1%/}}
    folder=${{folder%/.}}
    case $folder in */bin/compiler/../*) folder=${{folder%%/compiler/../*}}/${{folder#*/compiler/../}} ;; esac # icx
    case $folder in */bin/../*) folder=${{folder%%/bin/../*}}/${{folder#*/bin/../}} ;; esac
    case $folder/ in
        */stubs/*|*/sysroot/*|*:*) return ;;
        */lib/gcc/*/../lib/|*/lib/gcc/*/../lib64/) folder=${{folder%%/lib/gcc/*}}/${{folder##*/}} ;; # the runtime
        */lib/gcc/*) return ;;
        */lib/../lib/|*/lib/../lib64/|*/lib64/../lib/|*/lib64/../lib64/) return ;; # gcc passes it plain too
    esac
{filtered}    case $folder/ in
        {lasting}) ;;
        {passing}) return ;;
        *) [ -d "$folder" ] || return ;; # or whoever makes it later can put libraries there
    esac
    case $folder in *64) [ "$folder" -ef "${{folder%64}}" ] && folder=${{folder%64}} ;; esac
    case :$rpath: in *:"$folder":*) ;; *) rpath=$rpath:$folder ;; esac
}}
scan "$@"
"""

_LINKER = """\
case $#:$1 in 0:|1:-[vV]|1:--*) unfit=1 ;; esac
[ "$unfit" ] && exec {real} "$@"
exec {real} -rpath "$rpath" "$@" --disable-new-dtags
"""

_COMPILER = """\
case $#:$1 in 0:|1:-*) unfit=1 ;; esac
previous=
for word do
    [ "$previous" = -Xlinker ] || case $word in -c|-S|-E|-M|-MM|-fsyntax-only) unfit=1 ;; esac
    previous=$word
done
[ "$unfit" ] || [ -z "$asked" ] && exec {real} "$@"
case $rpath in *,*) exec {real} -Xlinker -rpath -Xlinker "$rpath" "$@" -Wl,--disable-new-dtags ;; esac
exec {real} "-Wl,-rpath=$rpath" "$@" -Wl,--disable-new-dtags
"""


class RunPath(Struct, frozen=True):
    entries: Sequence[str]  # for every link, whatever its environment
    lasting: Sequence[str]  # a -L folder below one of these is added
    passing: Sequence[str]  # otherwise, one below these is not: it is the system's, or gone after the build
    filters: Sequence[str] = ()  # regular expressions for -L folders that are never added


def is_worth_an_entry(folder: str) -> bool:
    """CUDA's stubs would hide the driver at run time, and the system's folders would hide the dependencies."""
    in_system = any(f"{folder}/".startswith(f"{system}/") for system in SYSTEM_FOLDERS)
    return folder.startswith("/") and "stubs" not in folder.split("/") and not in_system


def shell_pattern(expression: str) -> str | None:
    """For `case`: what starts with a match of the regular expression. None if it is more than text, . and .*"""
    body = expression.removeprefix("^").removesuffix("$")
    pieces = re.findall(r"\.\*|\\[^\w]|\.|[^][(){}|?*+^$\\.]+", body)
    if "".join(pieces) != body:
        return None
    pattern = "".join({".*": "*", ".": "?"}.get(piece) or quote(piece.removeprefix("\\")) for piece in pieces)
    return (pattern or "''") if expression.endswith("$") else f"{pattern}*"


def linker_wrapper(real: str, path: RunPath) -> str:
    return _scan(path) + _LINKER.format(real=quote(real))


def compiler_wrapper(real: str, path: RunPath, only_with: str = "") -> str:
    """For a compiler that would not call the linker's wrapper, at all or when it is given the flag `only_with`."""
    return _scan(path, only_with) + _COMPILER.format(real=quote(real))


def _scan(path: RunPath, only_with: str = "") -> str:
    filtered = "|".join(filter(None, map(shell_pattern, path.filters)))
    return _SCAN.format(
        filtered=f"    case $folder in {filtered}) return ;; esac\n" if filtered else "",
        rpath=quote(":".join(path.entries)),
        words_of_file=quote(_WORDS_OF_FILE),
        only_with=quote(only_with) if only_with else "*",
        lasting=_below(path.lasting),
        passing=_below([*path.passing, *SYSTEM_FOLDERS]),
    )


def _below(folders: Sequence[str]) -> str:
    return "|".join(f"{quote(folder.rstrip('/'))}/*" for folder in dict.fromkeys(folders))
