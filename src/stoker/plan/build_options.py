"""The site's choices that shape a build. Each is in the key where it has an effect and is not the default."""

from collections.abc import Iterator
from functools import cache

from msgspec.structs import fields

from stoker.plan.eb_only import option_in, words_concerning
from stoker.plan.ingredients import Ingredient, Kind, digest_of
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.toolchains.table import is_native

OF_ALL = (
    "sysroot",
    "module_search_path_headers",
    "lib_lib64_symlink",
    "lib64_lib_symlink",
    "prefer_python_search_path",
)
OF_TOOLCHAINS = ("search_path_cpp_headers", "search_path_linker", "default_opt_level", "keep_debug_symbols")
OF_RPATH = ("rpath_override_dirs", "rpath_filter")
SHAPING = (*OF_ALL, *OF_TOOLCHAINS, *OF_RPATH, "minimal_build_env", "env_for_shebang", "amdgcn_capabilities")

_DEFAULTS = {field.name: field.default for field in fields(Settings) if field.name in SHAPING}


def chosen_ingredients(recipe: Recipe, settings: Settings) -> Iterator[Ingredient]:
    for name, default in _DEFAULTS.items():
        if (value := getattr(settings, name)) != default and _has_effect(name, recipe, settings):
            yield Ingredient(Kind.OPTION, name.replace("_", "-"), _as_text(value))
    for word in words_concerning(recipe, settings):
        yield Ingredient(Kind.OPTION, option_in(word), word.partition("=")[2] or _as_text("--disable-" not in word))
    if settings.include_toolchains and not recipe.toolchain.is_system:
        from stoker.toolchains.site import read_toolchains

        if read_toolchains(settings.include_toolchains).replacing_ours or not is_native(recipe.toolchain.name):
            yield Ingredient(Kind.OPTION, "include-toolchains", _toolchains_digest(settings.include_toolchains))


def _has_effect(name: str, recipe: Recipe, settings: Settings) -> bool:
    if name in OF_TOOLCHAINS:
        return not recipe.toolchain.is_system
    if name in OF_RPATH:
        return settings.rpath
    if name == "minimal_build_env":
        return recipe.toolchain.is_system
    if name == "amdgcn_capabilities":
        return not is_native(recipe.toolchain.name) or _mentions_amd_gpus(recipe)
    return True


def _mentions_amd_gpus(recipe: Recipe) -> bool:
    text = f"{[(part.easyblock, part.parameters) for part in recipe.parts]} {recipe.dependencies}".lower()
    return any(word in text for word in ("amdgcn", "rocm", "llvm", "clang", "'hip"))


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


@cache
def _toolchains_digest(patterns: tuple[str, ...]) -> str:
    from stoker.toolchains.site import read_toolchains

    return f"#{digest_of(sorted((file.name, file.read_bytes()) for file in read_toolchains(patterns).files))}"


def eb_words(settings: Settings) -> Iterator[str]:
    """The same choices, and those of planning and checking, for `eb`. Switches are said either way."""
    checks = ("strict_rpath_sanity_check", "filter_rpath_sanity_libs", "fail_on_mod_files_gcccore", "enforce_checksums")
    planning = ("minimal_toolchains", "add_system_to_minimal_toolchains", "use_existing_modules", "include_toolchains")
    others = ("banned_linked_shared_libs", "required_linked_shared_libs", "subdir_user_modules", "envvars_user_modules")
    for name in (*SHAPING, *checks, *planning, *others):
        option, value = name.replace("_", "-"), getattr(settings, name)
        if isinstance(value, bool):
            yield f"--{option}" if value else f"--disable-{option}"
        elif value:
            yield f"--{option}={':'.join(map(str, value)) if name == 'rpath_override_dirs' else _as_text(value)}"
    yield from settings.eb_options
