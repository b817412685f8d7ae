"""Every setting: its name on the command line, how its value is read, and what it is for."""

from typing import NamedTuple

from stoker.config import values
from stoker.config.values import Reader, count, one_of, switch

SINGULAR_NAMES = ("cache", "trusted-key")  # of settings that hold several


class Option(NamedTuple):
    """`--some-name` is also `STOKER_SOME_NAME`, `some-name` in a config file and `Settings.some_name`."""

    name: str
    read: Reader
    metavar: str
    help: str

    @property
    def field(self) -> str:
        return self.name.replace("-", "_") + ("s" if self.name in SINGULAR_NAMES else "")

    @property
    def variable(self) -> str:
        return "STOKER_" + self.name.replace("-", "_").upper()

    @property
    def repeats(self) -> bool:
        return self.read in values.OF_SEVERAL


def _choice(name: str, words: str, meaning: str) -> Option:
    """The first of the words is the default."""
    return Option(name, one_of(*words.split()), words.replace(" ", "|"), f"{meaning} (default: {words.split()[0]})")


GROUPS: dict[str, tuple[Option, ...]] = {
    "recipes": (
        Option(
            "recipes", values.paths, "DIR", "folder of recipes; repeat to search several (default: the public ones)"
        ),
        Option("consider-archived-easyconfigs", switch, "", "search each folder's `__archive__` last"),
    ),
    "prefix": (
        Option("prefix", values.path, "DIR", "where everything goes (default: ~/.local/stoker)"),
        Option("software-dir", values.path, "DIR", "installs (default: PREFIX/software)"),
        Option("modules-dir", values.path, "DIR", "module files (default: PREFIX/modules)"),
        Option("module-naming-scheme", values.text, "NAME", "how modules are named (default: as in the prefix)"),
        Option("include-module-naming-schemes", values.places, "GLOB", "the site's own naming schemes"),
        Option("suffix-modules-path", values.subfolder, "DIR", "the tree's folder in modules-dir (default: all)"),
        Option("log-dir", values.path, "DIR", "one log per package (default: PREFIX/logs)"),
        Option("upstream", values.module_folders, "DIR", "another prefix, or a folder of modules, to build on"),
        Option("ignore-easybuild", values.names, "A,B|all", "options of EasyBuild's configuration to leave unread"),
    ),
    "sources": (
        Option(
            "sources", values.paths, "DIR", "folder of sources; downloads go to the first (default: PREFIX/sources)"
        ),
        Option("mirrors", values.places, "PLACE", "folder or URL to try before a recipe's own URLs"),
        Option(
            "fallback-mirrors",
            values.places,
            "PLACE",
            "folder or URL to try when a source's own site fails (default: EasyBuild's)",
        ),
        Option("download-timeout", values.seconds, "SECONDS", "how long a server may stay silent (default: 20)"),
        Option(
            "http-header-fields-urlpat", values.lines, "URLPAT::FIELD", "a header, or a file of them, for downloads"
        ),
        Option("offline", switch, "", "download nothing"),
    ),
    "plan": (
        Option("use-host", values.names, "A,B", "let the host's programs stand in for these recipes, or `auto`"),
        Option("filter-deps", values.names, "A,B", "leave out these dependencies"),
        Option("hide-deps", values.names, "A,B", "install these dependencies as hidden modules"),
        Option("external-modules-metadata", values.paths, "FILE", "names and roots of external modules"),
        Option("rebuild", switch, "", "build the named recipes even if they are installed"),
        Option("dependencies", switch, "", "build the dependencies that are missing (default: yes)"),
        Option("minimal-toolchains", switch, "", "take each dependency from the lowest subtoolchain that has it"),
        Option("add-system-to-minimal-toolchains", switch, "", "count `system` as the lowest subtoolchain"),
        Option("use-existing-modules", switch, "", "take a dependency from a subtoolchain that has it installed"),
        Option("enforce-checksums", switch, "", "refuse to build from a source or patch that has no checksum"),
        Option("hidden", switch, "", "install the named recipes as hidden modules"),
        Option("try-toolchain", values.toolchain, "NAME,VERSION", "move the recipes to this toolchain"),
        Option("map-toolchains", switch, "", "with --try-toolchain, move dependencies too (default: yes)"),
        Option("try-update-deps", switch, "", "give dependencies the versions that the toolchain's generation uses"),
        Option("try-software-version", values.text, "VERSION", "give the named recipes this version"),
        Option("try-amend", values.amendments, "NAME=VALUE", "set a parameter; `a,` and `,a` add to a list"),
        Option("refresh", switch, "", "also rebuild stale dependencies"),
        Option("optarch", values.optarch, "FLAGS", "GENERIC, or compiler flags for the CPU (default: this CPU)"),
        Option("rpath", switch, "", "link with RPATH (default: yes)"),
        Option("cuda-compute-capabilities", values.names, "8.0,9.0", "GPUs to build for (default: this machine's)"),
        Option("accept-eula-for", values.names, "A,B", "accept the licence agreement of these packages"),
        Option("hooks", values.path, "FILE", "the site's EasyBuild hooks"),
        Option("hooks-for", values.names, "A,B", "only `eb` runs the hooks, and only for these packages"),
        Option("include-easyblocks", values.places, "GLOB", "the site's easyblocks, whose packages go to `eb`"),
        Option("include-toolchains", values.places, "GLOB", "the site's toolchains, whose packages go to `eb`"),
        Option("eb-options", values.eb_words, "WORD", "an option that only `eb` has; the packages concerned go to it"),
        Option("sysroot", values.folder, "DIR", "the root of the system to build against (default: /)"),
        Option("amdgcn-capabilities", values.names, "gfx90a,gfx942", "AMD GPUs to build for"),
        Option("rpath-override-dirs", values.paths, "DIR", "folders that come first in every RPATH"),
        Option("rpath-filter", values.patterns, "REGEX", "folders of libraries to keep out of RPATHs"),
        _choice("search-path-cpp-headers", "flags cpath include_paths", "how builds find headers"),
        _choice("search-path-linker", "flags library_path", "how builds find libraries"),
        _choice("module-search-path-headers", "cpath include_paths", "how modules offer headers"),
        _choice("prefer-python-search-path", "PYTHONPATH EBPYTHONPREFIXES", "how modules offer Python packages"),
        _choice("default-opt-level", "defaultopt noopt lowopt opt", "optimisation, unless a recipe chooses"),
        Option("keep-debug-symbols", switch, "", "compile with -g, unless a recipe chooses"),
        Option("minimal-build-env", values.pairs, "A:B", "the system toolchain's variables (default: CC:gcc,CXX:g++)"),
        Option("env-for-shebang", values.text, "COMMAND", "what starts mended scripts (default: /usr/bin/env)"),
        Option("lib-lib64-symlink", switch, "", "link lib to lib64 in an install that lacks it (default: yes)"),
        Option("lib64-lib-symlink", switch, "", "link lib64 to lib in an install that lacks it (default: yes)"),
        Option("isolate-network", switch, "", "give build steps loopback only (default: yes)"),
        Option("allow-network", values.names, "NAME[:PHASE]", "let a package, or one of its phases, use the network"),
    ),
    "pulls": (
        Option("from-pr", values.pull_requests, "N,M", "take recipes from these pull requests; all, if none is named"),
        Option("from-commit", values.commit, "SHA", "take recipes from this commit; all, if none is named"),
        Option("include-easyblocks-from-pr", values.pull_requests, "N,M", "take easyblocks from these pull requests"),
        Option("include-easyblocks-from-commit", values.commit, "SHA", "take easyblocks from this commit"),
        Option("pr-target-account", values.github_name, "NAME", "whose repositories those are (default: easybuilders)"),
        Option("pr-target-repo", values.github_name, "NAME", "that of the recipes (default: easybuild-easyconfigs)"),
        Option(
            "github-api", values.api_address, "URL", "the address of GitHub's API (default: https://api.github.com)"
        ),
    ),
    "parts": (
        Option("skip", switch, "", "keep an install, and only add the extensions that it lacks"),
        Option("module-only", switch, "", "only make the module, for files that are there"),
        Option("sanity-check-only", switch, "", "only run the checks of the named installs"),
    ),
    "slurm": (
        Option("backend", one_of("local", "slurm"), "local|slurm", "run here, or as Slurm jobs (default: local)"),
        Option("detach", switch, "", "submit the jobs and return; `stoker status` finds them"),
        Option("job-cores", count(1), "N", "cores of each build's job (default: as -j, but 8 at most)"),
        Option("job-max-jobs", count(0), "N", "how many of a run's jobs may run at once (default: all)"),
        Option("job-time", values.text, "TIME", "time limit of each job, as sbatch takes it"),
        Option("slurm-options", values.text, "WORDS", "more for sbatch, as in --slurm-options='-p build -A apps'"),
    ),
    "report": (
        Option("junit", values.path, "FILE", "write the outcome as JUnit XML"),
        Option("html", values.path, "FILE", "write the outcome as one self-contained page"),
    ),
    "cache": (
        Option("cache", values.places, "PLACE", "binary cache: a folder, or an http, https or s3 URL"),
        Option("trusted-key", values.names, "KEY", "public key whose cache entries are accepted, or a file of them"),
        Option("signing-key", values.path, "FILE", "private key with which pushed entries are signed"),
    ),
    "build": (
        Option("jobs", count(1), "N", "cores for all builds together (default: all that this process may use)"),
        Option("memory", values.size, "SIZE", "memory for all builds together (default: all that it may use)"),
        Option("build-dir", values.path, "DIR", "where packages are compiled (default: PREFIX/build)"),
        Option("tmpdir", values.path, "DIR", "where builds keep temporary files (default: $TMPDIR)"),
        Option("keep-going", switch, "", "after a failure, start what does not depend on it (default: yes)"),
        Option("skip-sanity-check", switch, "", "leave out the checks of the finished install"),
        Option("ignore-osdeps", switch, "", "build even if the recipe's OS packages are not found"),
        Option("resume", switch, "", "continue failed packages from the phase that failed"),
        Option("keep-build-dir", switch, "", "keep the build folders of packages that built"),
        Option("namespaces", switch, "", "build in mount, network and PID namespaces where they work (default: yes)"),
        Option("allow-write", values.paths, "PATH", "folders of the system or other installs that builds may change"),
        Option("use-ccache", switch, "", "keep compiled files for the next build, with ccache and Bazel's cache"),
        Option("ccache-dir", values.path, "DIR", "where they are kept (default: PREFIX/.ccache)"),
        Option("keep-env", values.names, "A,B", "variables that reach the builds; patterns such as 'LM_*' work"),
        Option("link-audit", one_of("error", "warn", "off"), "error|warn|off", "what a faulty link does to a build"),
        Option("strict-rpath-sanity-check", switch, "", "fail an install whose programs need LD_LIBRARY_PATH"),
        Option("filter-rpath-sanity-libs", values.names, "A,B", "libraries that the link audit need not find"),
        Option("banned-linked-shared-libs", values.names, "A,B", "libraries that no program or library may load"),
        Option("required-linked-shared-libs", values.names, "A,B", "libraries that each of them must load"),
        Option("fail-on-mod-files-gcccore", switch, "", "fail a GCCcore package that installs Fortran's .mod files"),
        Option("skip-tests", switch, "", "leave out the test phase"),
        Option("ignore-test-failure", switch, "", "install even if tests fail, with a warning"),
        Option("test-reruns", count(0), "N", "how often failed tests are run again (default: 2)"),
        Option("test-policy", values.path, "FILE", "the site's accepted test failures"),
        Option("history", values.path, "DB", "where test results are recorded (default: PREFIX/history.db)"),
        Option("rules", values.paths, "PATH", "the site's own rules for explaining failures"),
        Option("module-syntax", one_of("Lua", "Tcl"), "Lua|Tcl", "the language of module files (default: Lua)"),
        Option("moduleclasses", values.names, "A,B", "the site's own classes of modules"),
        Option("modules-header", values.path, "FILE", "code for the start of every module file"),
        Option("modules-footer", values.path, "FILE", "code for the end of every module file"),
        Option("subdir-user-modules", values.subfolder, "DIR", "users' own hierarchies of modules, below their homes"),
        Option("envvars-user-modules", values.variables, "A,B", "the variables that name those homes (default: HOME)"),
        Option("module-depends-on", switch, "", "load dependencies with depends_on (default: on)"),
        Option("recursive-module-unload", switch, "", "unload dependencies even without depends_on"),
        Option("module-extensions", switch, "", "tell Lmod of a module's extensions (default: on)"),
        Option("set-default-module", switch, "", "make the named recipes their package's default version"),
        Option("filter-env-vars", values.names, "A,B", "variables that modules do not set"),
        Option("update-modules-tool-cache", switch, "", "renew Lmod's spider cache after installing"),
        Option("recipe-archive", values.path, "DIR", "keep a copy of each installed recipe there"),
        Option("umask", values.umask, "OCTAL", "the umask of installed files"),
        Option("group", values.text, "NAME", "the group of installed files"),
        Option("set-gid-bit", switch, "", "set the set-group-ID bit on installed folders"),
        Option("sticky-bit", switch, "", "set the sticky bit on an install's folder and on new ones of the prefix"),
        Option("group-writable-installdir", switch, "", "let the group change installs (default: as the umask says)"),
        Option("read-only-installdir", switch, "", "take write permission from installed files"),
    ),
}

OPTIONS = {option.name: option for group in GROUPS.values() for option in group}
