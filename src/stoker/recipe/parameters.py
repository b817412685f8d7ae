"""The parameters that every recipe may set: their defaults, the types they take, and their other names."""

from typing import Any

FORMAT_VERSION = "5.4.1"
"""The release of EasyBuild whose recipes these are."""

TEXT = (str,)
FLAG = (bool, int)
ITEMS = (list, tuple)
TABLE = (dict,)
TEXTS = (str, list, tuple)
ANY = (object,)

_GROUPS: list[tuple[Any, tuple[type, ...], str]] = [
    (None, TEXT, "name version description easyblock easybuild_version software_license start_dir stop"),
    (None, TEXT, "citing examples usage modaltsoftname extension_name build_info_msg license_server"),
    (None, TEXT, "module_search_path_headers"),
    (None, TEXTS, "docurls docpaths software_license_urls site_contacts upstream_contacts whatis moddependpaths"),
    (None, TEXTS, "fix_bash_shebang_for fix_perl_shebang_for fix_python_shebang_for"),
    (None, TEXTS, "homepage exts_defaultclass exts_filter group license_file"),
    (None, TABLE, "toolchain toolchainopts"),
    (None, (int, str), "maxparallel parallel license_server_port"),
    (None, (str, bool, list, tuple), "runtest"),
    (None, FLAG, "module_depends_on recursive_module_unload"),
    (None, ANY, "block buildstats exts_formatter key"),
    ("", TEXT, "versionprefix versionsuffix download_instructions unpack_options modluafooter modtclfooter"),
    ("", TEXTS, "preconfigopts configopts prebuildopts buildopts preinstallopts installopts pretestopts testopts"),
    ("%(namelower)s", TEXT, "bitbucket_account github_account"),
    ("base", TEXT, "moduleclass"),
    ([], ITEMS, "source_urls patches checksums postinstallpatches exts_list"),
    ([], (list, tuple, dict), "sources data_sources"),
    ([], ITEMS, "dependencies builddependencies hiddendependencies source_deps osdependencies allow_system_deps"),
    ([], ITEMS, "postinstallcmds postinstallmsgs sanity_check_commands skipsteps tests unwanted_env_vars"),
    ([], ITEMS, "banned_linked_shared_libs required_linked_shared_libs bin_lib_subdirs cuda_sanity_ignore_files"),
    ([], TEXTS, "amdgcn_capabilities cuda_compute_capabilities"),
    ({}, TABLE, "sanity_check_paths multi_deps exts_classmap exts_default_options"),
    ({}, TABLE, "modaliases modextrapaths modextravars"),
    ({}, (str, dict), "modloadmsg modunloadmsg"),
    (False, FLAG, "accept_eula buildininstalldir dontcreateinstalldir enhance_sanity_check exts_download_dep_fail"),
    (False, FLAG, "hidden keeppreviousinstall module_only moduleforceunload moduleloadnoconflict skip"),
    (False, FLAG, "skip_mod_files_sanity_check"),
    (False, (bool, str), "onlytcmod deprecated"),
    (True, FLAG, "check_readelf_rpath cleanupoldbuild cleanupoldinstall include_modpath_extensions keepsymlinks"),
    (True, FLAG, "multi_deps_load_default"),
]

COMMON: dict[str, Any] = {name: default for default, _, names in _GROUPS for name in names.split()}
"""Each common parameter, with its default."""

TYPES: dict[str, tuple[type, ...]] = {name: types for _, types, names in _GROUPS for name in names.split()}

MANDATORY = ("name", "version", "homepage", "description", "toolchain")

ALTERNATIVE_NAMES = {
    "build_deps": "builddependencies",
    "build_in_install_dir": "buildininstalldir",
    "build_opts": "buildopts",
    "build_stats": "buildstats",
    "clean_up_old_build": "cleanupoldbuild",
    "clean_up_old_install": "cleanupoldinstall",
    "configure_opts": "configopts",
    "deps": "dependencies",
    "do_not_create_install_dir": "dontcreateinstalldir",
    "doc_paths": "docpaths",
    "doc_urls": "docurls",
    "env_mod_aliases": "modaliases",
    "env_mod_alt_soft_name": "modaltsoftname",
    "env_mod_category": "moduleclass",
    "env_mod_depends_on": "module_depends_on",
    "env_mod_extra_paths": "modextrapaths",
    "env_mod_extra_vars": "modextravars",
    "env_mod_force_unload": "moduleforceunload",
    "env_mod_load_msg": "modloadmsg",
    "env_mod_load_no_conflict": "moduleloadnoconflict",
    "env_mod_lua_footer": "modluafooter",
    "env_mod_tcl_footer": "modtclfooter",
    "env_mod_unload_msg": "modunloadmsg",
    "exts_class_map": "exts_classmap",
    "exts_default_class": "exts_defaultclass",
    "exts_default_opts": "exts_default_options",
    "hidden_deps": "hiddendependencies",
    "include_modulepath_exts": "include_modpath_extensions",
    "install_opts": "installopts",
    "keep_previous_install": "keeppreviousinstall",
    "keep_symlinks": "keepsymlinks",
    "max_parallel": "maxparallel",
    "modulepath_prepend_paths": "moddependpaths",
    "only_toolchain_env_mod": "onlytcmod",
    "os_deps": "osdependencies",
    "post_install_cmds": "postinstallcmds",
    "post_install_msgs": "postinstallmsgs",
    "post_install_patches": "postinstallpatches",
    "pre_build_opts": "prebuildopts",
    "pre_configure_opts": "preconfigopts",
    "pre_install_opts": "preinstallopts",
    "pre_test_opts": "pretestopts",
    "recursive_env_mod_unload": "recursive_module_unload",
    "run_test": "runtest",
    "sanity_check_cmds": "sanity_check_commands",
    "skip_fortran_mod_files_sanity_check": "skip_mod_files_sanity_check",
    "skip_steps": "skipsteps",
    "test_opts": "testopts",
    "toolchain_opts": "toolchainopts",
    "unpack_opts": "unpack_options",
    "version_prefix": "versionprefix",
    "version_suffix": "versionsuffix",
}
"""The reader files each of these under its usual name, so no other code meets them."""


def default_of(name: str) -> Any:
    """The default of a common parameter, as a fresh copy. KeyError if there is no such parameter."""
    default = COMMON[name]
    return default.copy() if isinstance(default, list | dict) else default
