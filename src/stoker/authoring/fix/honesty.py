"""What no fix may do, whoever proposed it."""

import re
from typing import Any

from stoker.recipe.model import Part, Recipe

_CHECKS = re.compile(
    r"runtest|(pre)?testopts|test_cmd|tests|testinstall|\w*(skip|ignore|exclude)\w*test\w*|\w*tests?_\w*|run_\w*tests"
    r"|max_failed_tests|sanity_check_commands|sanity_pip_\w+|enhance_sanity_check|exts_filter|download_dep_fail"
    r"|skip|stop|block|check_readelf_rpath|\w+_linked_shared_libs|bin_lib_subdirs"
)
_HIDES_FAILURE = re.compile(
    r"\S* *(\|\||;) *(true|:|echo|exit 0)|--ignore-errors|(?<![^\s'\"])-[ik]+(?=['\"]?$)|--warn-unresolved-symbols"
    r"|--unresolved-symbols|(?i:\w*TEST\w*(:BOOL)?=(off|0|false|no|disabled)|(disable|without)-(test|check)\S*)"
)
_IGNORES_ERRORS = re.compile(r"(?<![^\s'\"=])-[ks]*i[ks]*(?![^\s'\"])")


def cheats(old: Recipe, new: Recipe) -> str | None:
    """How the new recipe would pass more easily than the old one, if it would."""
    if (new.name, new.version, new.versionsuffix) != (old.name, old.version, old.versionsuffix):
        return "it would be another package"
    if (new.package.parameters.get("toolchainopts") or {}).get("rpath") is False is not _rpath(old):
        return "it would turn RPATH off"
    extensions = {part.name: part for part in new.parts[1:]}
    pairs = [(old.package, new.package), *((part, extensions.get(part.name)) for part in old.parts[1:])]
    return next(filter(None, (_cheats_in(*pair) for pair in pairs)), None)


def _rpath(recipe: Recipe) -> object:
    return (recipe.package.parameters.get("toolchainopts") or {}).get("rpath")


def _cheats_in(old: Part, new: Part | None) -> str | None:
    if new is None:
        return f"it would drop {old.name}"
    if [patch.file for patch in old.patches] != [patch.file for patch in new.patches]:
        return "it would drop or change a patch"
    if old.version == new.version and [each.checksums for each in old.sources] != [
        each.checksums for each in new.sources
    ]:
        return "it would change a checksum"
    before, after = old.parameters, new.parameters
    for name in (
        name for name in {*before, *after} - {"exts_list", "components"} if before.get(name) != after.get(name)
    ):
        hiding = [{found[0] for found in _HIDES_FAILURE.finditer(str(side.get(name)))} for side in (before, after)]
        if name in ("buildopts", "installopts"):  # elsewhere, -i is an option of sed
            for found, side in zip(hiding, (before, after), strict=True):
                found.update(_IGNORES_ERRORS.findall(str(side.get(name))))
        if _CHECKS.fullmatch(name) or hiding[1] - hiding[0]:
            return f"it would weaken the checks, through {name}"
    if set(after.get("skipsteps", ())) - {"configure", *before.get("skipsteps", ())}:
        return "it would skip a step"
    if _import_name(after) is False is not _import_name(before):
        return "it would not import the package"
    if _count(after.get("sanity_check_paths")) < max(
        _count(before.get("sanity_check_paths")), "sanity_check_paths" in after
    ):
        return "it would check fewer paths"
    return None


def _import_name(parameters: dict[str, Any]) -> object:
    return parameters.get("modulename", (parameters.get("options") or {}).get("modulename"))


def _count(paths: Any) -> int:
    return sum(len(set(map(repr, entries))) for entries in (paths or {}).values())
