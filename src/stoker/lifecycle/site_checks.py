"""Checks of an install that a site can turn on."""

import shlex

from stoker.actions import Actions, Probe
from stoker.builders.base import Builder
from stoker.builders.helpers import matches

_GPU_DRIVER = ("libcuda.so", "libcuda.so.1", "libnvidia-ml.so", "libnvidia-ml.so.1")
_UNRESOLVED = """unset LD_LIBRARY_PATH; for file in {}; do
    [ -f "$file" ] && ldd "$file" 2>/dev/null | while read -r name arrow place; do
        [ "$place" = "not found" ] && echo "$name $file"
    done
done; true"""


def site_checks(package: Builder) -> Actions:
    if not package.context.dry_run and not package.context.spec.host:
        yield from _refuse_fortran_modules(package)
        yield from _refuse_links_without_rpath(package)


def _refuse_links_without_rpath(package: Builder) -> Actions:
    """Unlike the link audit, it asks the loader itself, and only of programs and libraries in the usual folders."""
    settings = package.context.settings
    has_rpath = settings.rpath and package.toolchain_option("rpath") is not False and not package.prebuilt
    if settings.strict_rpath_sanity_check and has_rpath:
        folders = package.option("bin_lib_subdirs") or ("bin", "lib", "lib64")
        files = " ".join(f"{shlex.quote(str(package.install_dir / folder))}/*" for folder in folders)
        answer: str | None = yield Probe(_UNRESOLVED.format(files), None)
        for library, _, file in (line.partition(" ") for line in (answer or "").splitlines()):
            if library not in (settings.filter_rpath_sanity_libs or _GPU_DRIVER):
                cause = f"--strict-rpath-sanity-check: without LD_LIBRARY_PATH, {file} does not find {library}"
                raise package.error(cause, hint="link it with -L, or name it in --filter-rpath-sanity-libs")


def _refuse_fortran_modules(package: Builder) -> Actions:
    """All compilers stand on GCCcore, and none reads another's .mod files."""
    wanted = package.context.settings.fail_on_mod_files_gcccore and package.recipe.toolchain.name == "GCCcore"
    if wanted and not package.option("skip_mod_files_sanity_check"):
        for file in (yield from matches("**/*.mod", package.install_dir)):
            hint = "move the recipe to the toolchain GCC, or set skip_mod_files_sanity_check if that is no Fortran"
            raise package.error(f"--fail-on-mod-files-gcccore: the install holds {file}", "toolchain", hint)
