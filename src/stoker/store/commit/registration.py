"""What surrounds a module file: its link in a class folder, and its lines in the package's .modulerc."""

import os
from contextlib import suppress
from pathlib import Path

from stoker.modules import modulerc
from stoker.modules.model import Syntax
from stoker.settings import Settings
from stoker.store.commit.package_lock import package_lock
from stoker.store.journal import Journal
from stoker.store.layout import Place
from stoker.store.permissions import Permissions
from stoker.system.atomic import replace_file
from stoker.system.files import names_in, read_if_there, remove_if_empty

_SYNTAXES: tuple[Syntax, ...] = ("Lua", "Tcl")


def register(settings: Settings, place: Place, journal: Journal) -> None:
    """Record a committed module as an alias or a default, and in its class."""
    name = place.placement.name
    target = journal.alias_of
    with package_lock(settings, place.name):
        for syntax in _SYNTAXES:
            before = _read_modulerc(place, syntax)
            text = modulerc.without_alias(before, name, syntax) if before else ""
            if syntax == journal.syntax and target:
                text = modulerc.with_alias(text, name, target, syntax)
            if syntax == journal.syntax and journal.make_default:
                text = modulerc.with_default(text, target or name, syntax)
            _write_modulerc(settings, place, syntax, before, text)
        if journal.make_default:
            _drop_other_marks(settings, place, journal.syntax)
        file = journal.new_file or modulerc.modulerc_name(journal.syntax)
        with suppress(PermissionError):  # a colleague's class folder is no reason to hold up an install
            _link_into_class(settings, place, journal.module_class, place.module_folder / file)
        _tidy(settings, place, moved=(journal.new_file, journal.module_class))


def set_default(settings: Settings, place: Place, name: str | None, syntax: Syntax) -> None:
    """None leaves the choice to the module tool. After each step the default is the old one or the new one."""
    with package_lock(settings, place.name):
        before = _read_modulerc(place, syntax)
        text = modulerc.with_default(before, name, syntax) if name else _without_default(before, syntax)
        _write_modulerc(settings, place, syntax, before, text)
        _drop_other_marks(settings, place, syntax)


def _without_default(text: str, syntax: Syntax) -> str:
    return modulerc.without_alias(text, modulerc.DEFAULT, syntax) if text else ""


def _drop_other_marks(settings: Settings, place: Place, syntax: Syntax) -> None:
    """They would win over a new one."""
    for other in _SYNTAXES:
        if other != syntax and modulerc.DEFAULT in (before := _read_modulerc(place, other)):
            _write_modulerc(settings, place, other, before, _without_default(before, other))
    (place.module_folder / ".version").unlink(missing_ok=True)
    _unlink_if_link(place.module_folder / "default")


def unregister(settings: Settings, place: Place) -> None:
    """Drop every mention of a module whose file is gone."""
    names = [place.placement.named_as(twin).name for twin in place.twins()]
    with package_lock(settings, place.name):
        for syntax in _SYNTAXES:
            before = text = _read_modulerc(place, syntax)
            for name in names if before else ():
                text = modulerc.without_target(modulerc.without_alias(text, name, syntax), name, syntax)
            _write_modulerc(settings, place, syntax, before, text)
        folder = place.module_folder
        if modulerc.read_aliases(folder.parent, folder.name).get(f"{folder.name}/default") in names:
            (place.module_folder / ".version").unlink(missing_ok=True)
            _unlink_if_link(place.module_folder / "default")
        _tidy(settings, place)


def _read_modulerc(place: Place, syntax: Syntax) -> str:
    return os.fsdecode(read_if_there(place.module_folder / modulerc.modulerc_name(syntax)) or b"")


def _write_modulerc(settings: Settings, place: Place, syntax: Syntax, before: str, text: str) -> None:
    file = place.module_folder / modulerc.modulerc_name(syntax)
    if text.splitlines() == before.splitlines():
        return
    if not text:
        file.unlink(missing_ok=True)
        return
    permissions = Permissions(settings)
    permissions.make_folder(file.parent)
    replace_file(file, os.fsencode(text), 0o644, durable=True, locked=True)
    permissions.apply_to_file(file)


def _link_into_class(settings: Settings, place: Place, module_class: str, file: Path) -> None:
    if module_class in ("", settings.suffix_modules_path) or "/" in module_class or module_class.startswith("."):
        return
    if not place.placement.in_class:
        return
    link = settings.modules_dir / module_class / place.module_subfolder / file.name
    Permissions(settings).make_folder(link.parent)
    if not link.exists():
        link.unlink(missing_ok=True)
        link.symlink_to(file.absolute())


def _tidy(settings: Settings, place: Place, moved: tuple[str, str] = ("", "")) -> None:
    """Remove class links that lead nowhere or lie in a class that the module has left, and then empty folders."""
    own = {*place.module_file_names(), "default", ".version", *map(modulerc.modulerc_name, _SYNTAXES)}
    for module_class in names_in(settings.modules_dir):
        folder = settings.modules_dir / module_class / place.module_subfolder
        if module_class != settings.suffix_modules_path and os.access(folder, os.W_OK):
            for name in own.intersection(names_in(folder)):
                if not (folder / name).exists() or (name == moved[0] and module_class != moved[1]):
                    _unlink_if_link(folder / name)
            remove_if_empty(folder)
    remove_if_empty(place.module_folder)
    remove_if_empty(place.install_dir.parent)


def _unlink_if_link(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
