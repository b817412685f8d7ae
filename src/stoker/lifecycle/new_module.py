"""The module of the package that was just installed."""

from typing import Any

from msgspec.structs import replace

from stoker.actions import CORES, Actions, AddModule, Asking
from stoker.builders.base import Builder
from stoker.builders.helpers import as_list
from stoker.lifecycle.multi_deps import with_choices
from stoker.lifecycle.search_paths import search_paths
from stoker.modules.lua import quoted
from stoker.modules.model import AddPath, Change, Module, SetVariable, recipe_variable, variable_suffix
from stoker.naming import PackageId


def make_module(package: Builder) -> Asking[Module]:
    spec = package.context.spec
    extensions = _extensions(package)
    changes: list[Change] = [AddPath("MODULEPATH", path) for path in as_list(package.option("moddependpaths"))]
    changes += yield from search_paths(package)
    changes += yield from _variables(package)
    if extensions:
        listing = ",".join(f"{name}-{version}" if version else name for name, version in extensions)
        changes.append(SetVariable(f"EBEXTSLIST{variable_suffix(package.name)}", listing))
    changes = [change for change in changes if change.name not in package.context.settings.filter_env_vars]
    module = Module(
        name=spec.module,
        root=str(package.install_dir),
        loads=_loads(package),
        changes=_without_repeats(changes),
        aliases=package.option("modaliases") or {},
        conflict=None if package.option("moduleloadnoconflict") else PackageId.of(spec.module).name,
        description=package.option("description") or "",
        homepage=package.option("homepage") or "",
        help_sections=_help_sections(package),
        whatis=tuple(as_list(package.option("whatis"))),
        extensions=tuple(sorted(set(extensions), key=lambda extension: (extension[0].lower(), extension))),
        load_message=package.option("modloadmsg") or "",
        unload_message=package.option("modunloadmsg") or "",
        lua_footer="\n".join(filter(None, (_group_check(package), package.option("modluafooter")))),
        tcl_footer=package.option("modtclfooter"),
        module_class=package.option("moduleclass"),
    )
    return package.finish_module(with_choices(_with_switches(package, module), spec))


def _group_check(package: Builder) -> str:
    """Lmod tells those outside the recipe's `group` why they can't use it."""
    if not (written := as_list(package.option("group"))):
        return ""
    group, *message = map(str, written)
    text = message[0] if message else f"You are not in the group '{group}', which has access to this software"
    return f"if not ( userInGroup({quoted(group)}) ) then\n    LmodError({quoted(text)})\nend"


def renewed(package: Builder, module: Module) -> Module:
    """A module from a cache, with what the recipe itself says of it worked out anew, as another release may differ."""
    own = {name: _extra_variable(package, name, value) for name, value in package.option("modextravars").items()}
    last = {change.name: change for change in module.changes if isinstance(change, SetVariable)}
    changes = (own.get(each.name, each) if last.get(each.name) is each else each for each in module.changes)
    return _with_switches(package, replace(module, changes=tuple(changes)))


def _with_switches(package: Builder, module: Module) -> Module:
    reloads, swaps = package.option("moduleforceunload"), package.option("moduleloadnoconflict")
    return replace(module, reloads=bool(reloads), swaps=bool(swaps))


def changes_so_far(package: Builder, *, whole_module: bool) -> Asking[list[Change]]:
    """What the module would do now. Extensions are built with all of it, components with its search paths."""
    changes: list[Change] = [*(yield from search_paths(package, distinct=False))]
    return changes + (yield from _variables(package)) if whole_module else changes


def footer_so_far(package: Builder) -> Actions:
    """Extensions are built with this part of the module too."""
    lua, tcl = package.option("modluafooter"), package.option("modtclfooter")
    if lua or tcl:
        name, root = package.context.spec.module, str(package.install_dir)
        yield AddModule(Module(name=name, root=root, loads=_loads(package), lua_footer=lua, tcl_footer=tcl))


def _loads(package: Builder) -> tuple[str, ...]:
    return tuple(dict.fromkeys(need.module for need in package.context.spec.needs if not need.build_only))


def _variables(package: Builder) -> Asking[list[Change]]:
    suffix = variable_suffix(package.name)
    changes: list[Change] = [
        SetVariable(f"EBROOT{suffix}", str(package.install_dir)),
        SetVariable(f"EBVERSION{suffix}", package.version),
    ]
    for extension in (each for each in package.extensions if each.extends_module):
        changes += (SetVariable(name, str(value)) for name, value in extension.module_variables().items())
    for builder in (*package.components, package):
        changes += yield from builder.module_changes()
    return changes + [_extra_variable(package, *item) for item in package.option("modextravars").items()]


def _extra_variable(package: Builder, name: str, value: Any) -> SetVariable:
    details = value if isinstance(value, dict) else {"value": value}
    text = str(details.get("value", "")).replace(CORES, str(package.context.settings.jobs))
    variable = SetVariable(name, text)
    if details.get("resolve_env_vars", True):
        root = str(package.install_dir)
        variable = recipe_variable(name, text.replace(root, root.replace("$", "$$")))
    return replace(variable, push=bool(details.get("pushenv")))


def _without_repeats(changes: list[Change]) -> tuple[Change, ...]:
    """A path is added once, and a variable keeps the last value that it was given, unless that reads another."""
    last: dict[object, Change] = {}
    for change in changes:
        last[change.name if isinstance(change, SetVariable) and not change.reads else change] = change
    return tuple(last.values())


def _extensions(package: Builder) -> list[tuple[str, str]]:
    listed = [(part.listed_name(), part.version) for part in package.extensions]
    return listed + [(name, package.version) for name in as_list(package.option("extension_name"))]


def _help_sections(package: Builder) -> dict[str, str]:
    root = f"$EBROOT{variable_suffix(package.name)}"
    documentation = [f"{root}/{path}" for path in as_list(package.option("docpaths"))]
    sections = {
        "Usage": package.option("usage"),
        "Examples": package.option("examples"),
        "Citing": package.option("citing"),
        "Documentation": "\n".join(documentation + as_list(package.option("docurls"))),
        "Upstream contacts": "\n".join(as_list(package.option("upstream_contacts"))),
        "Site contacts": "\n".join(as_list(package.option("site_contacts"))),
    }
    return {title: text for title, text in sections.items() if text}
