"""A module as the text of a Lua or Tcl module file."""

import textwrap
from itertools import takewhile
from typing import NamedTuple

from stoker.modules.lua import LuaWriter
from stoker.modules.model import AddPath, Module, SetVariable, Syntax
from stoker.modules.tcl import TclWriter
from stoker.modules.validity import check


class Style(NamedTuple):
    """What a site asks of all its module files."""

    header: str = ""
    footer: str = ""
    depends_on: bool = True  # or else a plain load, which an unload leaves alone
    unloads_dependencies: bool = False  # also after a plain load
    extensions: bool = True


def file_suffix(syntax: Syntax) -> str:
    """What follows the module's name in the name of its file."""
    return ".lua" if syntax == "Lua" else ""


def render(module: Module, syntax: Syntax, style: Style = Style()) -> str:  # noqa: B008
    check(module)
    writer = LuaWriter(module.root) if syntax == "Lua" else TclWriter(module.root)
    changes = [
        writer.set_variable(change) if isinstance(change, SetVariable) else writer.add_path(change)
        for change in module.changes
    ]
    early = len(list(takewhile(lambda change: change.name == "MODULEPATH", module.changes)))  # dependencies lie there
    extensions = ",".join(
        sorted((f"{name}/{version}" for name, version in module.extensions if version), key=str.lower)
    )
    paragraphs = [
        [style.header.removeprefix("#%Module\n").rstrip("\n")] if style.header else [],
        [writer.help(_help_text(module))],
        [writer.whatis(line) for line in module.whatis or _default_whatis(module)],
        [writer.set_root()],
        [writer.conflict(module.conflict)] if module.conflict else [],
        [writer.swap(module.loaded_as or module.name)] if module.swaps else [],
        [writer.extensions(extensions)] if extensions and style.extensions else [],
        changes[:early],
        [writer.unload(name) for name in reversed(module.loads) if module.reloads],
        [_load(writer, name, module.others_for(name), style) for name in module.loads],
        [writer.add_path(AddPath("MODULEPATH", folder)) for folder in module.opens],
        [writer.use_if_there(variable, folder) for variable, folder in module.opens_for_users],
        changes[early:],
        [writer.alias(name, command) for name, command in module.aliases.items()],
        [writer.message("load", module.load_message)] if module.load_message else [],
        [writer.message("unload", module.unload_message)] if module.unload_message else [],
        [footer] if (footer := module.lua_footer if syntax == "Lua" else module.tcl_footer) else [],
        [style.footer.rstrip("\n")] if style.footer else [],
    ]
    return writer.file("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def _load(writer: LuaWriter | TclWriter, name: str, others: tuple[str, ...], style: Style) -> str:
    if not style.depends_on:
        return writer.load(name, others, unloads=style.unloads_dependencies)
    return writer.depends_on_any(name, others) if others else writer.depends_on(name)


def _extension_list(module: Module) -> str:
    labels = (f"{name}-{version}" if version else name for name, version in module.extensions)
    return ", ".join(sorted(labels, key=str.lower))


def _help_text(module: Module) -> str:
    sections = {"Description": module.description, **module.help_sections}
    more = [f" - Homepage: {module.homepage}"] if module.homepage else []
    for title in ("Documentation", "Upstream contacts", "Site contacts"):
        if len(lines := sections.pop(title, "").splitlines()) == 1 and title != "Documentation":
            more.append(f" - {title.removesuffix('s')}: {lines[0]}")
        elif lines:
            more += [f" - {title}:", *(f"    - {line}" for line in lines)]
    sections["More information"] = "\n".join(filter(None, [*more, sections.pop("More information", "")]))
    sections["Included extensions"] = textwrap.fill(_extension_list(module), 78, break_on_hyphens=False)
    blocks = (
        f"\n{title[:1].upper()}{title[1:]}\n{'=' * len(title)}\n{text.rstrip(chr(10))}\n"
        for title, text in sections.items()
        if text
    )
    return "\n".join(blocks)


def _default_whatis(module: Module) -> list[str]:
    facts = {
        "Description": module.description,
        "Homepage": module.homepage,
        "URL": module.homepage,
        "Extensions": _extension_list(module),
    }
    return [f"{label}: {text}" for label, text in facts.items() if text]
