"""What becomes of each common parameter: it is honoured, it has nothing to act on, or the recipe goes to `eb`."""

from collections.abc import Container

from stoker.lifecycle.multi_deps import obstacle_to_rounds
from stoker.phases import SKIPPED_BY, STOPS
from stoker.recipe.model import Part, Recipe
from stoker.recipe.parameters import COMMON


def _names(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


LEFT_TO_EB = _names("exts_formatter")

WITHOUT_OBJECT = {
    name: reason
    for names, reason in {
        "block": "it only orders the blocks of an easyconfig, and one with blocks is not read",
        "buildstats software_license_urls": "it is a note for the reader",
        "key license_file license_server license_server_port": "only the builders of licensed software read it",
        "check_readelf_rpath cuda_sanity_ignore_files skip_mod_files_sanity_check": "it turns off a check not made",
        "cleanupoldbuild": "no build folder is cleared to make room for a new one",
        "include_modpath_extensions": "a flat tree of modules adds nothing to MODULEPATH",
        "module_depends_on recursive_module_unload": "EasyBuild writes `depends_on` whatever it says",
    }.items()
    for name in names.split()
}
"""These ask for nothing that a build with stoker's builders would do otherwise; each with the reason."""

_OF_ANY_PART = _names(
    "easyblock sources data_sources source_urls patches checksums download_instructions github_account",
    "bitbucket_account unpack_options start_dir skipsteps maxparallel parallel keepsymlinks runtest",
    "preconfigopts configopts prebuildopts buildopts pretestopts testopts preinstallopts installopts",
    "sanity_check_paths sanity_check_commands enhance_sanity_check",
)
OF_EXTENSIONS = _OF_ANY_PART | _names(
    "extension_name exts_filter exts_download_dep_fail postinstallcmds postinstallmsgs postinstallpatches",
    "fix_bash_shebang_for fix_perl_shebang_for fix_python_shebang_for",
)
OF_COMPONENTS = _OF_ANY_PART | {"modextrapaths"}
OF_PACKAGES = (
    OF_EXTENSIONS
    | OF_COMPONENTS
    | _names(
        "name version versionprefix versionsuffix toolchain toolchainopts onlytcmod easybuild_version deprecated",
        "modaltsoftname keeppreviousinstall cleanupoldinstall module_only multi_deps multi_deps_load_default",
        "banned_linked_shared_libs required_linked_shared_libs bin_lib_subdirs dontcreateinstalldir group skip stop",
        "dependencies builddependencies hiddendependencies source_deps osdependencies allow_system_deps",
        "exts_list exts_classmap exts_defaultclass exts_default_options",
        "accept_eula amdgcn_capabilities cuda_compute_capabilities build_info_msg buildininstalldir tests",
        "unwanted_env_vars software_license hidden moduleclass moddependpaths moduleforceunload moduleloadnoconflict",
        "modextravars modaliases modloadmsg modunloadmsg modluafooter modtclfooter module_search_path_headers",
        "description homepage whatis usage examples citing docpaths docurls site_contacts upstream_contacts",
    )
)

# In the options of an extension or a component these tell the reader about it, and EasyBuild passes over them.
_REMARKS = _names("description homepage osdependencies software_license")


def obstacle_in(recipe: Recipe, part: Part, declared: Container[str] = ()) -> str | None:
    """Why a common parameter keeps stoker from building the part. Its builder implements those that it `declared`."""
    if part is recipe.package:
        honoured, where = OF_PACKAGES, ""
    elif any(part is component for component in recipe.components):
        honoured, where = OF_COMPONENTS | _REMARKS, " of a component"
    else:
        honoured, where = OF_EXTENSIONS | _REMARKS, " of an extension"
    for name in sorted((part.parameters.keys() & COMMON.keys()) - honoured):
        if part.parameters[name] and name not in WITHOUT_OBJECT and name not in declared:
            return f"no support for the parameter {name}{where}"
    for step in part.parameters.get("skipsteps") or ():
        if step not in SKIPPED_BY:
            return f"no support for skipping the step {step}"
    if (step := part.parameters.get("stop")) and step not in ("fetch", *STOPS):
        return f"no support for stopping after the step {step}"
    return obstacle_to_rounds(recipe) if part is recipe.package else None
