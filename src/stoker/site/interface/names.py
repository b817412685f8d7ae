"""Which of EasyBuild's modules holds which name. Each is loaded when it is first asked for."""

from importlib import import_module
from typing import Any

_STEPS = """build cleanup configure extensions extract fetch install module package patch permissions postiter postproc
    prepare ready sanitycheck test testcases"""
_EVENTS = "start parse build_and_install_loop easyblock single_extension module_write end cancel crash fail"
_FAMILIES = {
    "CLANG": ("compiler.clang", "Clang"),
    "GCC": ("compiler.gcc", "GCC"),
    "INTELCOMP": ("compiler.inteliccifort", "Intel"),
    "SYSTEM": ("compiler.systemcompiler", "SYSTEM"),
    "INTELMPI": ("mpi.intelmpi", "IntelMPI"),
    "MPICH": ("mpi.mpich", "MPICH"),
    "OPENMPI": ("mpi.openmpi", "OpenMPI"),
}

# EasyBuild's module, then the file here that has the names.
_HOMES: dict[str, dict[str, str]] = {
    "base.fancylogger": {"log": "getLogger=get_logger"},
    "framework.easyconfig.constants": {"framework": "EASYCONFIG_CONSTANTS EXTERNAL_MODULE_MARKER"},
    "framework.easyconfig.easyconfig": {"framework": "get_toolchain_hierarchy letter_dir_for"},
    "tools": {"versions": "LooseVersion"},
    "tools.build_log": {"errors": "EasyBuildError", "log": "print_msg print_warning"},
    "tools.config": {
        "configuration": """ConfigurationVariables build_option build_path get_module_naming_scheme get_module_syntax
            get_modules_tool install_path log_path source_paths update_build_option update_build_options"""
    },
    "tools.environment": {"variables": "read_environment restore_env_vars setvar unset_env_vars"},
    "tools.filetools": {
        "files": """adjust_permissions back_up_file copy copy_dir copy_file copy_files mkdir move_file read_file remove
            remove_dir remove_file symlink write_file""",
        "finding": """change_dir compute_checksum dir_contains_files expand_glob_paths find_glob_pattern get_cwd
            is_readable resolve_path which""",
        "substitution": "apply_regex_substitutions",
        "variables": "convert_name",
    },
    "tools.loose_version": {"versions": "LooseVersion"},
    "tools.modules": {
        "variables": """get_software_libdir get_software_root get_software_root_env_var_name get_software_version
            get_software_version_env_var_name"""
    },
    "tools.run": {"commands": "RunShellCmdError run_cmd run_shell_cmd"},
    "tools.systemtools": {
        "machine": """AARCH32 AARCH64 AMD ARM DARWIN IBM INTEL LINUX NVIDIA POWER POWER_LE RISCV RISCV32 RISCV64 UNKNOWN
            X86_64 det_parallelism get_avail_core_count get_cpu_architecture get_cpu_family get_cpu_features
            get_cpu_model get_cpu_vendor get_glibc_version get_gpu_info get_os_name get_os_type get_os_version
            get_shared_lib_ext get_total_memory"""
    },
    "tools.toolchain.compiler": {"framework": "OPTARCH_GENERIC"},
    "tools.toolchain.toolchain": {"framework": "SYSTEM_TOOLCHAIN_NAME is_system_toolchain"},
    "tools.utilities": {"framework": "flatten nub", "log": "trace_msg"},
    "tools.version": {"versions": "EASYBLOCKS_VERSION FRAMEWORK_VERSION VERSION"},
    "easyblocks.generic.configuremake": {"machine": "obtain_config_guess"},
}

_WHERE = {
    f"easybuild.{module}": {
        word.partition("=")[0]: (file, word.rpartition("=")[2]) for file in files for word in files[file].split()
    }
    for module, files in _HOMES.items()
}
_VALUES: dict[str, dict[str, Any]] = {
    "easybuild.tools.config": {"ERROR": "error", "IGNORE": "ignore", "WARN": "warn"},
    "easybuild.framework.easyconfig.format.format": {
        "DEPENDENCY_PARAMETERS": ["builddependencies", "dependencies", "hiddendependencies", "source_deps"]
    },
    "easybuild.tools.toolchain": {name: family for name, (_, family) in _FAMILIES.items()},
    **{f"easybuild.toolchains.{home}": {f"TC_CONSTANT_{name}": family} for name, (home, family) in _FAMILIES.items()},
    "easybuild.tools.hooks": {
        **{f"{step.upper()}_STEP": step for step in _STEPS.split()},
        **{event.upper(): event for event in _EVENTS.split()},
    },
}


def offer(module: str, **values: Any) -> None:
    """Adds names that a higher layer implements."""
    _VALUES.setdefault(module, {}).update(values)


def offered() -> dict[str, list[str]]:
    return {module: sorted([*_WHERE.get(module, ()), *_VALUES.get(module, ())]) for module in sorted(_WHERE | _VALUES)}


def has_module(name: str) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for module in (*_WHERE, *_VALUES))


def look_up(module: str, name: str) -> Any:
    """Raises KeyError for what is not offered."""
    if name in _VALUES.get(module, ()):
        return _VALUES[module][name]
    if name in _WHERE.get(module, ()):
        file, ours = _WHERE[module][name]
        return getattr(import_module(f"{__package__}.{file}"), ours)
    if _is_easyblock(module, name):
        return import_module(f"{__package__}.framework").easyblock_class(name)
    raise KeyError(name)


def _is_easyblock(module: str, name: str) -> bool:
    from stoker.recipe.easyblocks import easyblock_names

    if module.startswith("easybuild.easyblocks."):
        return name in easyblock_names()
    return (module, name) == ("easybuild.framework.easyblock", "EasyBlock")
