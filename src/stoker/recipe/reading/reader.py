"""A recipe's file to a `Recipe`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.errors import InputError, did_you_mean
from stoker.recipe.easyblocks import class_name, easyblock_for, easyblock_names, parameters_of
from stoker.recipe.language.interpreter import interpret, script_of
from stoker.recipe.language.limits import MAX_FILE_BYTES, MAX_NAME, MAX_SIZE, MAX_TEMPLATES, RefusedError
from stoker.recipe.language.script import Script, ScriptPlace
from stoker.recipe.model import STANDARD, Dependency, Dialect, Recipe, ToolchainName, full_version
from stoker.recipe.parameters import MANDATORY, TEXT
from stoker.recipe.reading.checks import Written, check_recipe, check_type, written_in
from stoker.recipe.reading.dependencies import (
    read_dependencies,
    read_list,
    read_toolchain,
    resolved,
    version_here,
)
from stoker.recipe.reading.deprecated import replace_deprecated
from stoker.recipe.reading.parts import Parts, account_templates, value_of
from stoker.recipe.reading.template_checks import check_templates
from stoker.recipe.templates import (
    architecture_templates,
    dependency_templates,
    expand_text,
    identity_templates,
    templates_in,
)
from stoker.system.text import read_text

EXAMPLES = {"toolchain": "SYSTEM", "homepage": "'https://example.org'"}


def read_recipe(
    path: Path | str, overrides: Mapping[str, Any] | None = None, *, dialect: Dialect = STANDARD, lenient: bool = False
) -> Recipe:
    """`overrides` replace parameters as if the file had set them so."""
    return parse_recipe(recipe_text(path), os.path.abspath(path), overrides, dialect=dialect, lenient=lenient)


def recipe_text(path: Path | str) -> str:
    return read_text(path, "the recipe", MAX_FILE_BYTES)


def parse_recipe(
    text: str,
    path: str,
    overrides: Mapping[str, Any] | None = None,
    *,
    arch: str | None = None,
    dialect: Dialect = STANDARD,
    lenient: bool = False,
) -> Recipe:
    """`arch` is the architecture to read it for, if not this machine's. If `lenient`, doubts are only warnings."""
    script = interpret(text, path, overrides, arch)
    script.warnings.extend(check_templates(text, script))
    return _checked(script, dialect, lenient)


def with_text(recipe: Recipe, text: str) -> Recipe:
    """An edited text, read as the recipe was."""
    return parse_recipe(text, recipe.path, dialect=recipe.dialect, lenient=bool(recipe.doubts))


def with_parameters(recipe: Recipe, parameters: Mapping[str, Any]) -> Recipe:
    """The recipe as if its file had set just these parameters, which have the form of `recipe.package.parameters`."""
    new = _checked(script_of(parameters, recipe.path, recipe.lines), recipe.dialect, lenient=True)
    warnings = tuple(dict.fromkeys((*recipe.warnings, *new.warnings)))
    return replace(new, warnings=warnings, doubts=recipe.doubts, variables=recipe.variables, saw_files=recipe.saw_files)


def _checked(script: Script, dialect: Dialect, lenient: bool) -> Recipe:
    try:
        recipe = _recipe(script if dialect is STANDARD else replace(script, dialect=dialect))
    except RefusedError as error:
        raise InputError(str(error), file=script.path, line=1, hint=error.hint) from None
    if not lenient:
        recipe.refuse_doubts()
    return recipe


def _recipe(script: Script) -> Recipe:
    # Only a very large recipe can grow out of bounds when its templates are filled in.
    if MAX_SIZE - script.budget.size > 8 * MAX_TEMPLATES and repr(script.values).count("%(") > MAX_TEMPLATES:
        raise RefusedError(f"the recipe holds more than {MAX_TEMPLATES:,} templates", "look for a repeated value")
    written = written_in(ScriptPlace(script, script.values), "a recipe")
    _require_mandatory(written, script.path)
    easyblock = _easyblock(written)
    replace_deprecated(written)
    check_recipe(written, easyblock)
    toolchain = read_toolchain(written["toolchain"])
    dependencies = read_dependencies(written)
    scope = _scope(written, easyblock, toolchain, dependencies)
    parts = Parts(script.path, written, easyblock, scope)
    return Recipe(
        path=script.path,
        package=parts.package(),
        toolchain=ToolchainName(scope["toolchain_name"], scope["toolchain_version"]),
        toolchain_is_hidden=bool(written["toolchain"].value.get("hidden")),
        versionprefix=scope["versionprefix"],
        versionsuffix=scope["versionsuffix"],
        dependencies=tuple([resolved(dependency, scope) for dependency in dependencies]),
        source_dependencies=tuple(resolved(one, scope) for one in read_list(written, "source_deps", build_only=True)),
        extensions=parts.extensions(),
        components=parts.components(),
        post_install_patches=tuple(parts.post_install_patches),
        lines={name: script.lines.get(place.key, 1) for name, place in written.items()},
        warnings=tuple(script.warnings),
        doubts=tuple(script.doubts),
        variables=script.variables,
        saw_files=script.saw_files,
        dialect=script.dialect,
    )


def _require_mandatory(written: Written, path: str) -> None:
    for name in MANDATORY:
        if value_of(written, name) is not None or (name in written and name in ("homepage", "description")):
            continue
        for other, place in list(written.items())[:200]:
            if other not in (parameters_of("EasyBlock") or ()) and did_you_mean(other[:100], [name]):
                raise place.error(f"{name} is not set, and {other!r} is no parameter", f"did you mean {name!r}?")
        hint = f"add a line such as {name} = {EXAMPLES.get(name, repr('...'))}"
        raise InputError(f"{name} is not set", file=path, line=written[name].line if name in written else 1, hint=hint)


def _easyblock(written: Written) -> str:
    """An easyblock that is not public may be the site's own, unless it all but spells a public one."""
    if not value_of(written, "easyblock"):
        name = written["name"].name("name")
        return easyblock_for(name) or class_name(name)
    place = written["easyblock"]
    check_type("easyblock", place, TEXT)
    easyblock = place.name("easyblock").rpartition(".")[2]
    is_own = easyblock in place.script.dialect.easyblocks
    if parameters_of(easyblock) is None and not easyblock.startswith("EB_") and not is_own:
        from difflib import get_close_matches

        spellings = {name.lower(): name for name in easyblock_names()}
        if nearest := get_close_matches(easyblock.lower(), spellings, n=1, cutoff=0.91):
            raise place.error(f"there is no easyblock {easyblock!r}", f"did you mean {spellings[nearest[0]]!r}?")
    return easyblock


def _scope(
    written: Written, easyblock: str, toolchain: ToolchainName, dependencies: list[Dependency]
) -> dict[str, str]:
    version = version_here(written["version"], "version") or written["version"].name("version")
    scope = identity_templates(written["name"].name("name"), version)
    iterated = value_of(written, "multi_deps", ())
    dialect = written["name"].script.dialect
    versions = (
        (name, expand_text(number, scope)[:MAX_NAME])
        for entry in reversed(dependencies)  # those for running win
        if not (entry.build_only and entry.name in iterated)
        for name, number in dialect.software_in(entry.external_module or "")[:1] or [(entry.name, entry.version)]
        if number
    )
    if cuda := re.search(r"-CUDA-([0-9.]+)", toolchain.version):  # as in NVHPC/22.7-CUDA-11.7.0
        scope.update(dependency_templates([("CUDA", cuda[1])]))
    scope.update(dependency_templates(versions), sysroot="", software_commit="")
    scope["toolchain_name"] = toolchain.name
    scope["toolchain_version"] = expand_text(toolchain.version, scope)[:MAX_NAME]
    if "%(" in version:  # as in version = '%(toolchain_version)s'
        place = written["version"]
        version = _name_part(ScriptPlace(place.script, version, place.parent, place.key), "version", scope)
        scope.update(identity_templates(scope["name"], version))
    scope.update(architecture_templates(easyblock, version, written["name"].script.arch))
    for name in ("versionprefix", "versionsuffix"):
        scope[name] = _name_part(written[name], name, scope) if value_of(written, name) else ""
    scope.update(account_templates(written, scope))
    toolchain = ToolchainName(toolchain.name, scope["toolchain_version"])
    whole = full_version(version, toolchain, scope["versionsuffix"], scope["versionprefix"])
    alias = value_of(written, "modaltsoftname") and _name_part(written["modaltsoftname"], "modaltsoftname", scope)
    scope["module_name"] = f"{alias or scope['name']}/{whole}"
    return scope


def _name_part(place: ScriptPlace, what: str, scope: Mapping[str, str]) -> str:
    text = expand_text(place.name(what), scope)
    for template in templates_in(text):
        hint = did_you_mean(template, scope) or (
            "templates such as %(pyver)s need that package among the dependencies, or in an external module's metadata"
        )
        raise place.error(f"{what} uses %({template})s, which has no value here", hint)
    return ScriptPlace(place.script, text, place.parent, place.key).name(what, may_be_empty=True)
