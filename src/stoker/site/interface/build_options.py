"""The value that each of EasyBuild's build options would have in this run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stoker.settings import Settings
from stoker.site.interface.errors import not_offered

_SETTINGS = """add_system_to_minimal_toolchains amdgcn_capabilities cuda_compute_capabilities default_opt_level
    enforce_checksums env_for_shebang fail_on_mod_files_gcccore filter_deps filter_env_vars group hidden hooks
    ignore_test_failure keep_debug_symbols keep_going lib64_lib_symlink lib_lib64_symlink map_toolchains
    minimal_toolchains module_only module_search_path_headers read_only_installdir rpath rpath_filter sanity_check_only
    search_path_cpp_headers search_path_linker set_default_module set_gid_bit skip skip_sanity_check sticky_bit
    strict_rpath_sanity_check suffix_modules_path sysroot update_modules_tool_cache use_existing_modules
    module_extensions modules_footer modules_header"""
_SWITCHES = """allow_modules_tool_mismatch debug debug_lmod experimental extended_dry_run force ignore_checksums
    ignore_index ignore_locks logtostdout parallel_extensions_install silence_hook_trigger skip_extensions
    skip_test_cases terse"""
_TEXTS = "from_commit github_org github_user mpi_cmd_template software_commit stop subdir_user_modules zip_logs"

# Most of these have no setting, so that only a word to `stoker eb` moves them from their defaults.
_AS_SAID: dict[str, Any] = {
    **dict.fromkeys(_SWITCHES.split(), False),
    **dict.fromkeys(_TEXTS.split()),
    **dict.fromkeys(["cleanup_tmpdir", "generate_devel_module", "mpi_tests", "trace"], True),
    "job_max_walltime": 24,
    "max_parallel": 16,
    "strict": "warn",
}
_NUMBERS = ("job_cores", "job_max_walltime", "max_parallel", "parallel")
_DERIVED: dict[str, Callable[[Settings], Any]] = {
    "accept_eula_for": lambda settings: list(settings.accept_eula_for),
    "check_osdeps": lambda settings: not (settings.ignore_osdeps or _said(settings, "extended_dry_run", False)),
    "cleanup_builddir": lambda settings: not settings.keep_build_dir,
    "dry_run": lambda settings: _said(settings, "dry_run", False) or _said(settings, "dry_run_short", False),
    "group_writable_installdir": lambda settings: bool(settings.group_writable_installdir),
    "hide_deps": lambda settings: _said_list(settings, "hide_deps", settings.hide_deps),
    "hide_toolchains": lambda settings: _said_list(settings, "hide_toolchains", ()),
    "job_cores": lambda settings: settings.job_cores or None,
    "mod_depends_on": lambda settings: settings.module_depends_on,
    "optarch": lambda settings: _optarch(_said(settings, "optarch", settings.optarch or None)),
    "parallel": lambda settings: _said(settings, "parallel", None),
    "rebuild": lambda settings: _said(settings, "rebuild", settings.rebuild and not _implies_rebuild(settings)),
    "recursive_mod_unload": lambda settings: settings.recursive_module_unload,
    "robot_path": lambda settings: [str(folder) for folder in settings.recipes],
    "rpath_override_dirs": lambda settings: ":".join(map(str, settings.rpath_override_dirs)) or None,
    "skip_test_step": lambda settings: settings.skip_tests,
    "umask": lambda settings: None if settings.umask is None else f"{settings.umask:03o}",
}


def option_value(key: str, settings: Settings | None) -> Any:
    if settings is None:
        if key in ("set_gid_bit", "sticky_bit") or key in _AS_SAID:  # the file tools ask for these
            return _AS_SAID.get(key, False)
    elif key in _DERIVED:
        return _DERIVED[key](settings)
    elif key in _SETTINGS.split():
        return _in_easybuilds_form(getattr(settings, key))
    elif key in _AS_SAID:
        own = _in_easybuilds_form(getattr(settings, key, None))
        return _said(settings, key, own or _AS_SAID[key])
    raise not_offered(f"build option {key!r}")


def offered_options() -> list[str]:
    return sorted({*_SETTINGS.split(), *_AS_SAID, *_DERIVED})


def worth_keeping(said: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """Settings get written down, so they hold only those of `stoker eb`'s options that are answered from here."""
    asked = {*offered_options(), "dry_run_short"}
    return tuple(sorted((name, text) for name, text in said.items() if name.replace("-", "_") in asked))


def _said(settings: Settings, key: str, default: Any) -> Any:
    text = dict(settings.easybuild_said).get(key.replace("_", "-"))
    if text is None:
        return default
    return text == "True" if isinstance(default, bool) else int(text) if key in _NUMBERS else text


def _implies_rebuild(settings: Settings) -> bool:
    return settings.skip or settings.module_only or settings.sanity_check_only or _said(settings, "force", False)


def _said_list(settings: Settings, key: str, otherwise: tuple[str, ...]) -> list[str] | None:
    """stoker keeps hidden toolchains and hidden dependencies as one list."""
    if "hide-toolchains" in dict(settings.easybuild_said):
        otherwise = ()
    return list(filter(None, _said(settings, key, ",".join(otherwise)).split(","))) or None


def _optarch(text: str | None) -> str | dict[str, str] | None:
    return dict(entry.partition(":")[::2] for entry in text.split(";")) if text and ":" in text else text


def _in_easybuilds_form(value: object) -> object:
    if isinstance(value, tuple):
        return [_in_easybuilds_form(item) for item in value] or None
    return str(value) if isinstance(value, Path) else value
