"""Everything that a user or a site can choose, as one frozen value. `cli/` makes it; the rest only reads it."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

PUBLIC_GITHUB_API = "https://api.github.com"


class Settings(Struct, frozen=True, kw_only=True):
    # Where things are.
    prefix: Path
    software_dir: Path
    modules_dir: Path  # holds all/ and a folder per module class
    build_dir: Path
    log_dir: Path
    index_dir: Path  # disposable: the recipe index
    tmpdir: Path | None = None
    recipe_archive: Path | None = None
    recipes: tuple[Path, ...] = ()  # searched in order
    consider_archived_easyconfigs: bool = False
    sources: tuple[Path, ...] = ()  # searched in order; downloads go to the first
    mirrors: tuple[str, ...] = ()  # folders or URLs, tried before a recipe's own URLs
    fallback_mirrors: tuple[str, ...] = ("https://sources.easybuild.io",)  # tried last, for files with a checksum
    http_header_fields_urlpat: tuple[str, ...] = ()  # as `sources/headers.py` reads them
    offline: bool = False
    download_timeout: float = 20.0  # seconds

    # Recipes and easyblocks from GitHub. `api/pull_requests.py` turns them into `recipes` and `include_easyblocks`.
    from_pr: tuple[int, ...] = ()
    from_commit: str = ""
    include_easyblocks_from_pr: tuple[int, ...] = ()
    include_easyblocks_from_commit: str = ""
    pr_target_account: str = "easybuilders"
    pr_target_repo: str = "easybuild-easyconfigs"
    github_api: str = PUBLIC_GITHUB_API

    # What is built.
    filter_deps: tuple[str, ...] = ()
    hide_deps: tuple[str, ...] = ()
    use_host: tuple[str, ...] = ()
    upstream: tuple[Path, ...] = ()  # folders of module files, as in $MODULEPATH
    external_modules_metadata: tuple[Path, ...] = ()
    rebuild: bool = False
    refresh: bool = False
    replace_installs: bool = True  # no option: a pipeline turns it off for a prefix that is not its own
    resume: bool = False
    dependencies: bool = True
    hidden: bool = False
    ignore_osdeps: bool = False
    minimal_toolchains: bool = False
    add_system_to_minimal_toolchains: bool = False
    use_existing_modules: bool = False
    enforce_checksums: bool = False

    # Changes to a recipe before it is built.
    try_toolchain: tuple[str, ...] = ()  # name and version; an empty one stays as it is
    try_software_version: str = ""
    try_amend: tuple[str, ...] = ()  # NAME=VALUE
    map_toolchains: bool = True
    try_update_deps: bool = False

    # Parts of the work.
    skip: bool = False
    module_only: bool = False
    sanity_check_only: bool = False
    skip_sanity_check: bool = False
    keep_going: bool = True

    # How it is built.
    optarch: str = ""  # empty: this CPU; else GENERIC, flags, or COMPILER:FLAGS;...
    rpath: bool = True
    cuda_compute_capabilities: tuple[str, ...] = ()
    amdgcn_capabilities: tuple[str, ...] = ()
    rpath_override_dirs: tuple[Path, ...] = ()
    rpath_filter: tuple[str, ...] = ()  # regular expressions
    search_path_cpp_headers: Literal["flags", "cpath", "include_paths"] = "flags"
    search_path_linker: Literal["flags", "library_path"] = "flags"
    module_search_path_headers: Literal["cpath", "include_paths"] = "cpath"
    prefer_python_search_path: Literal["PYTHONPATH", "EBPYTHONPREFIXES"] = "PYTHONPATH"
    default_opt_level: Literal["noopt", "lowopt", "defaultopt", "opt"] = "defaultopt"
    keep_debug_symbols: bool = False
    minimal_build_env: tuple[str, ...] = ("CC:gcc", "CXX:g++")
    sysroot: Path | None = None
    env_for_shebang: str = "/usr/bin/env"
    lib_lib64_symlink: bool = True
    lib64_lib_symlink: bool = True
    accept_eula_for: tuple[str, ...] = ()
    use_ccache: bool = False
    ccache_dir: Path | None = None
    jobs: int = 1
    memory: int = 0  # bytes that all builds may use together; 0: all there is

    # A site's EasyBuild code, which sends the packages that it concerns to `eb`.
    hooks: Path | None = None
    hooks_for: tuple[str, ...] = ()  # empty: every package
    include_easyblocks: tuple[str, ...] = ()  # patterns of files
    include_toolchains: tuple[str, ...] = ()
    eb_options: tuple[str, ...] = ()  # words of `eb`'s command line that only it can act on
    easybuild_said: tuple[tuple[str, str], ...] = ()  # no option: what `stoker eb` was told, for hooks to ask
    ignore_easybuild: tuple[str, ...] = ()  # settings of EasyBuild that are not read

    # Where it runs.
    backend: Literal["local", "slurm"] = "local"
    detach: bool = False
    job_cores: int = 0  # of a build's Slurm job; 0: `jobs`, but 8 at most
    job_max_jobs: int = 0  # that run at once; 0: all
    job_time: str = ""  # in Slurm's notation
    slurm_options: str = ""

    # Reports.
    junit: Path | None = None
    html: Path | None = None

    # The binary cache.
    caches: tuple[str, ...] = ()  # folders or URLs
    trusted_keys: tuple[str, ...] = ()  # public keys, or files of them
    signing_key: Path | None = None

    # Tests.
    skip_tests: bool = False
    ignore_test_failure: bool = False
    test_reruns: int = 2
    test_policy: Path | None = None
    history: Path | None = None
    rules: tuple[Path, ...] = ()  # a site's own rules for `explain`

    # Keeping the host out.
    namespaces: bool = True
    isolate_network: bool = True
    allow_network: tuple[str, ...] = ()  # NAME or NAME:PHASE
    allow_write: tuple[Path, ...] = ()  # folders of the system or of other installs
    keep_env: tuple[str, ...] = ()
    link_audit: Literal["error", "warn", "off"] = "error"
    strict_rpath_sanity_check: bool = False
    filter_rpath_sanity_libs: tuple[str, ...] = ()
    banned_linked_shared_libs: tuple[str, ...] = ()
    required_linked_shared_libs: tuple[str, ...] = ()
    fail_on_mod_files_gcccore: bool = False

    # What is left in the prefix.
    module_syntax: Literal["Lua", "Tcl"] = "Lua"
    module_naming_scheme: str = ""  # empty: the one that the prefix has, or else the flat one
    include_module_naming_schemes: tuple[str, ...] = ()  # patterns of files
    suffix_modules_path: str = "all"
    moduleclasses: tuple[str, ...] = ()  # beyond the usual ones
    modules_header: Path | None = None
    modules_footer: Path | None = None
    subdir_user_modules: str = ""
    envvars_user_modules: tuple[str, ...] = ("HOME",)
    module_depends_on: bool = True
    recursive_module_unload: bool = False
    module_extensions: bool = True
    set_default_module: bool = False
    umask: int | None = None
    group: str | None = None
    set_gid_bit: bool = False
    sticky_bit: bool = False
    group_writable_installdir: bool | None = None  # None: as the umask says
    read_only_installdir: bool = False
    keep_build_dir: bool = False
    filter_env_vars: tuple[str, ...] = ()
    update_modules_tool_cache: bool = False

    @property
    def object_cache(self) -> Path | None:
        return (self.ccache_dir or self.prefix / ".ccache") if self.use_ccache else None

    @property
    def pulls_recipes(self) -> bool:
        return bool(self.from_pr or self.from_commit)

    @property
    def pulls(self) -> bool:
        return self.pulls_recipes or bool(self.include_easyblocks_from_pr or self.include_easyblocks_from_commit)

    @property
    def tries(self) -> bool:
        return bool(self.try_toolchain or self.try_software_version or self.try_amend or self.try_update_deps)


def settings_under(prefix: Path, **choices: object) -> Settings:
    """Settings with EasyBuild's layout below one prefix."""
    layout: dict[str, object] = {
        "software_dir": prefix / "software",
        "modules_dir": prefix / "modules",
        "build_dir": prefix / "build",
        "log_dir": prefix / "logs",
        "index_dir": prefix / ".index",
        "sources": (prefix / "sources",),
    }
    return Settings(prefix=prefix, **{**layout, **choices})  # type: ignore[arg-type]
