"""Ask a module tool what loading a module does: for a site's own modules, and for files that hold code."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import InputError, StokerError
from stoker.modules import bash
from stoker.modules.calls import CodeError
from stoker.modules.lua import LuaWriter
from stoker.modules.model import AddPath, Change, Module, SetVariable, root_of
from stoker.modules.render import file_suffix
from stoker.modules.tcl import TclWriter
from stoker.system.text import decode

NO_TOOL_HINT = "install Lmod, or set $LMOD_CMD to its `lmod` program"

_USUAL_PLACES = (
    "/usr/share/lmod/lmod/libexec/lmod",
    "/usr/local/lmod/lmod/libexec/lmod",
    "/opt/apps/lmod/lmod/libexec/lmod",
)
_BOOKKEEPING = re.compile(r"_ModuleTable|__LMOD|__MODULES|LMOD_|MODULES_|(_LMFILES_|LOADEDMODULES)$")
_FAILED = re.compile(rb"^test 0 = 1;?\s*\Z", re.MULTILINE)  # how Environment Modules ends its commands then
_UNSET = re.compile(r"(?:^|; *)unset (\w+)(?=;)", re.MULTILINE | re.ASCII)
_BASE_PATH = "/usr/bin:/bin"
_MARK = "/stoker-earlier-value"

Environment = dict[str, str]


def find_tool() -> str | None:
    """Lmod, or else Environment Modules."""
    names = (os.environ.get("LMOD_CMD"), "lmod", *_USUAL_PLACES, os.environ.get("MODULES_CMD"), "modulecmd")
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


def external_module(name: str) -> Module:
    """The changes that loading a module from $MODULEPATH makes, with those of the modules that it loads."""
    return _external(name, os.environ.get("MODULEPATH", ""))


def module_from_file(path: Path, name: str) -> Module:
    """The file's own changes. What it loads from its own tree is listed, not included."""
    folder = path.absolute().parents[min(name.count("/"), len(path.absolute().parents) - 1)]
    return _from_file(folder, name, os.environ.get("MODULEPATH", ""), path.stat().st_mtime_ns)


def effect_of_footer(
    module: Module, error: CodeError, env: Mapping[str, str], loaded: Sequence[str], folders: Sequence[Path]
) -> bash.ShellEffect:
    """For a footer that stoker's readers gave up on. Empty files stand in for the modules that `env` has loaded."""
    if find_tool() is None:
        cause = f"the footer of the module {module.name} needs a module tool, and there is none"
        raise StokerError(f"{cause}: its line {error.line} {error}", hint=NO_TOOL_HINT)
    writer = LuaWriter(module.root) if module.lua_footer else TclWriter(module.root)
    texts = dict.fromkeys(loaded, "") | {module.name: f"{writer.set_root()}\n{module.lua_footer or module.tcl_footer}"}
    with tempfile.TemporaryDirectory(prefix="stoker-footer-") as folder:
        for name, text in texts.items():
            file = Path(folder, name + file_suffix(module.footer_syntax))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(writer.file(text), "utf-8", "surrogateescape")
        search_path = ":".join([folder, *map(str, folders), os.environ.get("MODULEPATH", "")]).rstrip(":")
        given = {name: value for name, value in env.items() if not _BOOKKEEPING.match(name)}
        try:
            effect = _effect(list(texts), _clean(search_path) | given | {"MODULEPATH": search_path})
        except StokerError as failure:
            raise StokerError(failure.cause, hint=f"look at line {error.line} of its footer, and below") from None
    variables = {name: value for name, value in effect.variables.items() if not _BOOKKEEPING.match(name)}
    if added := variables.pop("MODULEPATH", None):
        variables["MODULEPATH"] = added.replace(search_path, env.get("MODULEPATH", "")).strip(":")
    return bash.ShellEffect(variables, effect.aliases)


@cache
def _external(name: str, search_path: str) -> Module:
    before = _clean(search_path)
    return _module(name, before, _load([name], before), ())


@cache
def _from_file(folder: Path, name: str, search_path: str, _version: int) -> Module:
    clean = _clean(f"{folder}:{search_path}".rstrip(":"))
    after = _load([name], clean)
    loaded = zip(after["LOADEDMODULES"].split(":"), after.get("_LMFILES_", "").split(":"), strict=False)
    loads = tuple(other for other, file in loaded if other != name and Path(file).is_relative_to(folder))
    return _module(name, _load(list(loads), clean) if loads else clean, after, loads)


def _module(name: str, before: Environment, after: Environment, loads: tuple[str, ...]) -> Module:
    changed = [key for key, value in after.items() if before.get(key) != value and not _BOOKKEEPING.match(key)]
    aliases = {key.removeprefix("alias "): after[key] for key in changed if key.startswith("alias ")}
    unset = (key.removeprefix("unset ") for key in changed if key.startswith("unset "))
    footer = "\n".join(f'unsetenv("{key}")' for key in unset if not _BOOKKEEPING.match(key))
    changed = [key for key in changed if key.isidentifier()]
    # Only a variable that had a value shows whether the module sets it, prepends or appends.
    seeded = before | {key: _MARK for key in changed if key not in before}
    try:
        marked = _load([name], seeded)
    except StokerError:
        marked = after
    changes = (
        change for key in sorted(changed) for change in _changes(key, seeded[key], marked.get(key, ""), after[key])
    )
    module = Module(name=name, root="", loads=loads, changes=tuple(changes), aliases=aliases, lua_footer=footer)
    return replace(module, root=root_of(module))


def _changes(name: str, before: str, marked: str, after: str) -> list[Change]:
    head, found, tail = marked.partition(before) if before else ("", "", "")
    separators = {*head[-1:], *tail[:1]}
    if not found or len(separators) != 1 or not separators <= set(":;, "):
        if before not in ("", _MARK) and name.endswith("PATH"):  # it moved or removed an entry
            added = [entry for entry in after.split(":") if entry and entry not in before.split(":")]
            return [AddPath(name, entry) for entry in reversed(added)]
        return [SetVariable(name, after)]
    (separator,) = separators
    first = [AddPath(name, entry, False, separator) for entry in reversed(head.split(separator)) if entry]
    return [*first, *(AddPath(name, entry, True, separator) for entry in tail.split(separator) if entry)]


def _clean(search_path: str) -> Environment:
    """The site's settings for the tool stay; what the user has loaded does not."""
    state = ("LMOD_FAMILY_", "LMOD_SYSTEM_DEFAULT_MODULES")
    wanted = ("LMOD_", "LUA_", "LC_", "MODULESHOME", "MODULERCFILE")
    env = {key: value for key, value in os.environ.items() if key.startswith(wanted) and not key.startswith(state)}
    env |= {key: os.environ[key] for key in ("HOME", "USER", "LANG") if key in os.environ}
    # A cache may not know a module that was installed a moment ago.
    return env | {"PATH": _BASE_PATH, "MODULEPATH": search_path, "LMOD_IGNORE_CACHE": "1", "LMOD_PAGER": "none"}


def _load(names: list[str], env: Environment) -> Environment:
    """The environment afterwards, with `alias NAME` for each alias and `unset NAME` for each variable removed."""
    effect = _effect(names, env)
    after = {name: value for name, value in {**env, **effect.variables}.items() if value is not None}
    after |= {f"unset {name}": "" for name, value in effect.variables.items() if value is None}
    return after | {f"alias {name}": command for name, command in effect.aliases.items()}


def _effect(names: list[str], env: Environment) -> bash.ShellEffect:
    name = names[-1]
    tool = find_tool()
    if tool is None:
        raise StokerError(f"loading the module {name} needs a module tool, and there is none", hint=NO_TOOL_HINT)
    if any(other.startswith("-") for other in names):
        raise InputError(f"{name!r} is not the name of a module")
    done = bash.run([tool, "bash", "load", *names], env, name)
    effect = None if done.returncode else bash.evaluate(os.fsdecode(done.stdout), env, name)
    if effect is None or not effect.variables.get("LOADEDMODULES") or _FAILED.search(done.stdout):
        said = " ".join(decode(done.stderr).strip().split("\n\n")[0].split())[:400]
        hint = f"it was looked for in $MODULEPATH: {env['MODULEPATH'] or '(empty)'}"
        raise StokerError(f"can't load the module {name}: {said or 'the module tool failed'}", hint=hint)
    absent = (name for name in _UNSET.findall(os.fsdecode(done.stdout)) if name not in env)
    return replace(effect, variables=dict.fromkeys(absent) | effect.variables)
