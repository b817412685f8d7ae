"""Lmod's functions, as a module that is being loaded into bash sees them."""

from stoker.modules.calls import WITHOUT_EFFECT, Call, CodeError, ModuleHost, joined, tidy

NEW_ENOUGH = object()
"""The version of Lmod."""


def text_of(value: object) -> str:
    if isinstance(value, str) or type(value) is int:
        return str(value)
    raise CodeError("uses nil as text, as from a variable that is not set") if value is None else CodeError()


def answer(function: str, arguments: list[object], host: ModuleHost) -> object:
    """Of a function whose value is used."""
    package, _, version = host.name.rpartition("/")
    facts = {
        "mode": "load",
        "myShellType": "sh",
        "myShellName": "bash",
        "myModuleFullName": host.name,
        "myModuleName": package,
        "myModuleVersion": version,
        "LmodVersion": NEW_ENOUGH,
    }
    match function, arguments:
        case _, [] if function in facts:
            return facts[function]
        case "convertToCanonical", [number]:
            return number
        case "os.getenv", [str() as variable]:
            return host.getenv(variable)
        case "isloaded", [str() as module]:
            return host.is_loaded(module)
        case "isDir" | "isFile", [str() as path]:
            return host.exists(path, "dir" if function == "isDir" else "file")
        case "userInGroup", [str()]:  # the files' own permissions decide, as a sandbox may hide the groups
            return True
        case "pathJoin", _:
            return tidy(joined((text_of(part) for part in arguments if part not in (None, "")), "/"))
    raise CodeError


def perform(function: str, arguments: list[object], host: ModuleHost) -> None:
    """Of a function that is called for its effect."""
    match function, arguments:
        case "execute", [{"cmd": str() as command, "modeA": dict() as modes}]:
            if any(mode in ("load", "all") for mode in modes.values()):
                host.perform(Call("execute", (command,)))
        case "prepend_path" | "append_path", [{1: name, 2: path, **more}] if more.keys() <= {"delim"}:
            perform(function, [name, path, *more.values()], host)
        case _ if function not in WITHOUT_EFFECT:
            host.perform(Call(function, tuple(map(text_of, arguments))))
