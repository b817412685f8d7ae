"""The settings, under EasyBuild's names and in its forms."""

from collections.abc import Callable, Mapping
from typing import Any

from stoker.site.interface.build_options import option_value
from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.lending import lend
from stoker.site.interface.session import current


def option_now(key: str) -> Any:
    """For the tools here, whose asking is not the hook's."""
    session = current()
    return session.options[key] if key in session.options else option_value(key, session.settings)


def build_option(key: str, *, default: object = None) -> Any:
    """`default` is for options that EasyBuild itself lacks, which can't be told from those that only stoker lacks."""
    value = current().options_read[key] = option_now(key)
    return lend(f"build option {key!r}", value)


def update_build_option(key: str, value: object) -> Any:
    session, before = current(), build_option(key)
    if value != before:
        if session.set_option is None:
            raise not_offered(f"update_build_option for {key!r}")
        session.set_option(key, value)
        session.options = {**session.options, key: value}
    return before


def update_build_options(key_value_dict: Mapping[str, object]) -> dict[str, Any]:
    return {key: update_build_option(key, value) for key, value in key_value_dict.items()}


def install_path(typ: str | None = None) -> str:
    settings = current().needs_settings("install_path")
    if typ == "data":
        raise not_offered("install_path('data')")
    if typ not in (None, "software", "mod", "modules"):
        raise EasyBuildError(f"Unknown type specified in install_path(): {typ}")
    return str(settings.modules_dir if typ in ("mod", "modules") else settings.software_dir)


def build_path() -> str:
    return str(current().needs_settings("build_path").build_dir)


def source_paths() -> list[str]:
    return [str(folder) for folder in current().needs_settings("source_paths").sources]


def log_path(ec: object = None) -> str:
    return "easybuild"


def get_module_syntax() -> str:
    return current().needs_settings("get_module_syntax").module_syntax


def get_modules_tool() -> str:
    return "Lmod"


def get_module_naming_scheme() -> str:
    return current().needs_settings("get_module_naming_scheme").module_naming_scheme or "EasyBuildMNS"


class ConfigurationVariables:
    """To read only."""

    def __getitem__(self, key: str) -> Any:
        getters: dict[str, Callable[[], Any]] = {
            "buildpath": build_path,
            "installpath": lambda: str(current().needs_settings("installpath").prefix),
            "module_naming_scheme": get_module_naming_scheme,
            "module_syntax": get_module_syntax,
            "modules_tool": get_modules_tool,
            "sourcepath": source_paths,
        }
        if key not in getters:
            raise not_offered(f"ConfigurationVariables()[{key!r}]")
        return getters[key]()

    def get(self, key: str, default: object = None) -> Any:
        return self[key]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else not_offered(f"ConfigurationVariables().{name}")
