"""The settings that shape the text of a module file."""

import hashlib
import os
from pathlib import Path

from stoker.errors import InputError
from stoker.modules.render import Style
from stoker.naming import FLAT, NamingScheme
from stoker.settings import Settings
from stoker.site.naming import is_the_sites
from stoker.store.layout import DEFAULT_TREE
from stoker.system.text import decode


def style_of(settings: Settings) -> Style:
    return Style(
        header=_text_of(settings.modules_header),
        footer=_text_of(settings.modules_footer),
        depends_on=settings.module_depends_on,
        unloads_dependencies=settings.recursive_module_unload,
        extensions=settings.module_extensions,
    )


def form_of(settings: Settings, scheme: NamingScheme) -> str:
    """Equal where `eb` would write equal files. It starts with the scheme's name, and is empty for the defaults."""
    facts: tuple[object, ...] = (settings.suffix_modules_path, settings.moduleclasses, style_of(settings))
    if settings.subdir_user_modules and scheme.is_hierarchical:
        facts += (settings.subdir_user_modules, settings.envvars_user_modules)
    facts += tuple(_code_of(settings, scheme))
    if facts == (DEFAULT_TREE, (), Style()):
        return "" if scheme.easybuild_name == FLAT else scheme.easybuild_name
    return f"{scheme.easybuild_name} {hashlib.sha256(os.fsencode(repr(facts))).hexdigest()[:16]}"


def scheme_in_form(form: str) -> str:
    return form.partition(" ")[0] or FLAT


def _code_of(settings: Settings, scheme: NamingScheme) -> list[str]:
    if not is_the_sites(scheme.easybuild_name, settings):
        return []
    from stoker.site.naming.files import scheme_files

    return list(scheme_files(settings.include_module_naming_schemes).values())


def _text_of(file: Path | None) -> str:
    try:
        return decode(file.read_bytes(), keep_bytes=True) if file else ""
    except OSError as error:
        raise InputError(f"the text for all module files can't be read: {error.strerror}", file=file) from None
