"""The options that only `eb` can honour, for some recipes or for all. Those recipes go to it."""

from collections.abc import Callable

from stoker.plan.cuda import uses_cuda
from stoker.recipe.easyblocks import lineage
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.toolchains.table import NATIVE

# The easyblocks that do more under a sysroot than stoker's builders can.
_KNOW_OF_A_SYSROOT = ("EB_GCC", "EB_Java", "EB_Python")


def _built_by(recipe: Recipe, *easyblocks: str) -> bool:
    return any(name in easyblocks for part in recipe.parts for name in lineage(part.easyblock))


def _uses_the_systems_python(recipe: Recipe) -> bool:
    has_its_own = any(dependency.name == "Python" for dependency in recipe.dependencies)
    return not has_its_own and _built_by(recipe, "PythonPackage", "PythonBundle")


def _uses_mpi(recipe: Recipe) -> bool:
    toolset = NATIVE.get(recipe.toolchain.name)
    names = {recipe.name, *(dependency.name for dependency in recipe.dependencies)}
    return toolset is None or toolset.mpi is not None or bool(names & {"OpenMPI", "impi", "MPICH", "MVAPICH2", "psmpi"})


CONCERNS: dict[str, Callable[[Recipe], bool]] = {
    "backup-patched-files": lambda recipe: any(part.patches for part in recipe.parts),
    "cuda-cache-maxsize": uses_cuda,
    "cuda-sanity-check-error-on-failed-checks": uses_cuda,
    "ignore-pip-unversioned-pkgs": lambda recipe: _built_by(recipe, "PythonPackage", "PythonBundle", "EB_Python"),
    "lib64-fallback-sanity-check": lambda recipe: True,
    "mpi-cmd-template": _uses_mpi,
    "mpi-tests": _uses_mpi,
    "skip-extensions": lambda recipe: bool(recipe.extensions),
    "skip-test-cases": lambda recipe: bool(recipe.package.parameters.get("tests")),
    # Without cuda-sanity-check-error-on-failed-checks, these only decide what `eb` warns of.
    "cuda-sanity-check-accept-missing-ptx": lambda recipe: False,
    "cuda-sanity-check-accept-ptx-as-devcode": lambda recipe: False,
    "cuda-sanity-check-strict": lambda recipe: False,
}


def option_in(word: str) -> str:
    return word.partition("=")[0].removeprefix("--").removeprefix("disable-")


def words_concerning(recipe: Recipe, settings: Settings) -> list[str]:
    return [word for word in settings.eb_options if CONCERNS[option_in(word)](recipe)]


def option_reason(recipe: Recipe, settings: Settings) -> str | None:
    """Why the options send a recipe to `eb`, if they do."""
    if settings.eb_options and (words := words_concerning(recipe, settings)):
        return f"no support for {words[0].partition('=')[0]}"
    if settings.sysroot and (_built_by(recipe, *_KNOW_OF_A_SYSROOT) or _uses_the_systems_python(recipe)):
        return "no support for --sysroot with this builder"
    if settings.module_search_path_headers != "cpath" and _built_by(recipe, "EB_TensorFlow"):
        return "no support for --module-search-path-headers with this builder"
    if settings.rpath and settings.rpath_filter:
        from stoker.toolchains.wrappers import shell_pattern

        if odd := next((each for each in settings.rpath_filter if shell_pattern(each) is None), None):
            return f"no support for --rpath-filter={odd}, which holds more than text, . and .*"
    if settings.include_toolchains and not recipe.toolchain.is_system:
        from stoker.toolchains.site import read_toolchains

        if file := read_toolchains(settings.include_toolchains).replacing_ours:
            return f"the site has its own {file.name} for toolchains"
    return None
