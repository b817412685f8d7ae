"""The settings, under EasyBuild's names and in its forms."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stoker.settings import Settings
from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.session import current

_SAME_NAME = """cuda_compute_capabilities enforce_checksums filter_deps filter_env_vars group group_writable_installdir
    hidden hide_deps hide_toolchains hooks ignore_test_failure minimal_toolchains module_only optarch
    read_only_installdir rebuild rpath sanity_check_only set_default_module set_gid_bit skip skip_sanity_check
    sticky_bit stop sysroot update_modules_tool_cache use_existing_modules""".split()  # noqa: SIM905
_DERIVED: dict[str, Callable[[Settings], Any]] = {
    "accept_eula_for": lambda settings: list(settings.accept_eula_for),
    "check_osdeps": lambda settings: not settings.ignore_osdeps,
    "cleanup_builddir": lambda settings: not settings.keep_build_dir,
    "force": lambda settings: settings.rebuild,
    "group_writable_installdir": lambda settings: bool(settings.group_writable_installdir),
    "optarch": lambda settings: _optarch(settings.optarch),
    "robot_path": lambda settings: [str(folder) for folder in settings.recipes],
    "skip_test_step": lambda settings: settings.skip_tests,
    "umask": lambda settings: None if settings.umask is None else f"{settings.umask:03o}",
}
_UNSET = {
    **dict.fromkeys(["rpath_override_dirs", "stop", "sysroot"]),
    **dict.fromkeys(["extended_dry_run", "set_gid_bit", "sticky_bit", "terse"], False),
    "strict": "warn",
}


def _optarch(text: str) -> str | dict[str, str] | None:
    return dict(entry.partition(":")[::2] for entry in text.split(";")) if ":" in text else text or None


def _as_easybuild_has_it(value: object) -> object:
    if isinstance(value, tuple):
        return [_as_easybuild_has_it(item) for item in value] or None
    return str(value) if isinstance(value, Path) else None if value == "" else value


def _value_of(key: str) -> Any:
    session = current()
    if key in session.options:
        return session.options[key]
    if session.settings and key in _DERIVED:
        return _DERIVED[key](session.settings)
    if key in _SAME_NAME and hasattr(session.settings, key):
        return _as_easybuild_has_it(getattr(session.settings, key))
    if key in _UNSET:
        return _UNSET[key]
    raise not_offered(f"build option {key!r}")


def build_option(key: str, *, default: object = None) -> Any:
    """`default` is for options that EasyBuild itself lacks, which can't be told from those that only stoker lacks."""
    value = current().options_read[key] = _value_of(key)
    return copy.deepcopy(value)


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
    return getattr(current().needs_settings("get_module_naming_scheme"), "module_naming_scheme", "EasyBuildMNS")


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
