"""Toolchains and dependencies, in every form that a recipe may write them."""

from collections.abc import Mapping

from msgspec.structs import replace

from stoker.recipe.language.constants import EXTERNAL_MODULE
from stoker.recipe.language.limits import ENTRY_STEPS
from stoker.recipe.language.script import ScriptPlace
from stoker.recipe.model import SYSTEM, Dependency, ToolchainName
from stoker.recipe.reading.checks import Written
from stoker.recipe.templates import expand_text

FORM = "(name, version), then optionally a version suffix and a toolchain"
FIELDS = ("name", "version", "versionsuffix", "toolchain")


def read_toolchain(place: ScriptPlace) -> ToolchainName:
    value = place.value
    if value is True:
        return SYSTEM
    if isinstance(value, dict) and value.keys() - {"hidden"} == {"name", "version"}:
        name, version = place["name"], place["version"]
    elif isinstance(value, list | tuple) and len(value) in (2, 3):
        name, version = place[0], place[1]
    else:
        raise place.wrong("a toolchain", "SYSTEM or {'name': ..., 'version': ...}")
    if name.value in ("system", "dummy"):
        return SYSTEM
    return ToolchainName(name.name("a toolchain's name"), version.name("a toolchain's version"))


def version_here(place: ScriptPlace, what: str) -> str | None:
    """A version may differ by architecture. None: the dependency is not needed on this one."""
    if isinstance(place.value, dict):
        arch = place.script.arch
        if not all(isinstance(key, str) and key.startswith("arch=") for key in place.value):
            raise place.wrong(what, "text, or a dict with keys such as 'arch=x86_64' and 'arch=*'")
        key = next((key for key in (f"arch={arch}", "arch=*") if key in place.value), None)
        if key is None:
            hint = f"add 'arch={arch}' or 'arch=*'; False as a version leaves a dependency out"
            raise place.error(f"{what} is not given for {arch}", hint)
        place = place[key]
    return None if place.value is False else place.name(what)


def _read_one(place: ScriptPlace, build_only: bool) -> Dependency | None:
    place.script.budget.step(ENTRY_STEPS)
    value = place.value
    if isinstance(value, list | tuple) and 2 <= len(value) <= len(FIELDS):
        fields = dict(zip(FIELDS, place.items(), strict=False))
    elif isinstance(value, dict) and {"name", "version"} <= value.keys() <= {*FIELDS, "hidden", "build_only"}:
        fields = place.entries()
    else:
        raise place.wrong("a dependency", FORM, "write it as ('zlib', '1.3.1'), with a comma after it")
    if fields["version"].value == EXTERNAL_MODULE:
        module = fields["name"].text("an external module's name")
        name, _, number = module.partition("/")
        return Dependency(name, number, build_only=build_only, external_module=module, line=place.line)
    name = fields["name"].name("a dependency's name")
    version = version_here(fields["version"], f"the version of {name}")
    if version is None:
        return None
    suffix, toolchain = fields.get("versionsuffix"), fields.get("toolchain")
    if suffix and suffix.value is None:
        suffix = None
    if suffix and isinstance(suffix.value, dict | tuple | bool):
        raise suffix.wrong(
            f"the version suffix of {name}", "text", f"a toolchain comes fourth: ({name!r}, ..., '', ...)"
        )
    return Dependency(
        name,
        version,
        suffix.name(f"the version suffix of {name}", may_be_empty=True) if suffix else "",
        read_toolchain(toolchain) if toolchain and toolchain.value is not None else None,
        build_only=build_only or ("build_only" in fields and bool(fields["build_only"].value)),
        hidden="hidden" in fields and bool(fields["hidden"].value),
        line=place.line,
    )


def _is_iteration(place: ScriptPlace) -> bool:
    return isinstance(place.value, list) and all(isinstance(item, list | tuple | dict) for item in place.value)


def read_list(written: Written, parameter: str, *, build_only: bool) -> list[Dependency]:
    """A list of lists of build dependencies means one build per list; all of them are needed."""
    places = written[parameter].items() if parameter in written else []
    if build_only:
        places = [item for place in places for item in (place.items() if _is_iteration(place) else [place])]
    return [dependency for place in places if (dependency := _read_one(place, build_only))]


def _multi_deps(written: Written) -> list[Dependency]:
    if "multi_deps" not in written or not written["multi_deps"].value:
        return []
    dependencies = []
    for name, versions in written["multi_deps"].entries().items():
        if not isinstance(name, str) or not isinstance(versions.value, list | tuple):
            raise versions.wrong("each entry of multi_deps", "a name and a list of versions")
        for place in versions.items():
            place.script.budget.step(ENTRY_STEPS)
            version = place.name(f"each version of {name:.80}")
            dependencies.append(Dependency(name, version, build_only=True, line=versions.line))
    return dependencies


def read_dependencies(written: Written) -> list[Dependency]:
    """All dependencies, those for running first, with their templates still in them."""
    listed = [
        *read_list(written, "dependencies", build_only=False),
        *read_list(written, "builddependencies", build_only=True),
        *_multi_deps(written),
    ]
    hidden = {_identity(entry): entry for entry in read_list(written, "hiddendependencies", build_only=False)}
    if not hidden:
        return listed
    named = set(map(_identity, listed))
    listed += [entry for identity, entry in hidden.items() if identity not in named]
    return [replace(entry, hidden=True) if _identity(entry) in hidden else entry for entry in listed]


def _identity(dependency: Dependency) -> tuple[str, str, str]:
    return dependency.name, dependency.version, dependency.versionsuffix


def resolved(dependency: Dependency, scope: Mapping[str, str]) -> Dependency:
    toolchain = dependency.toolchain
    if toolchain is None and "%" not in "".join(_identity(dependency)):
        return dependency
    return replace(
        dependency,
        name=expand_text(dependency.name, scope),
        version=expand_text(dependency.version, scope),
        versionsuffix=expand_text(dependency.versionsuffix, scope),
        toolchain=toolchain
        and ToolchainName(expand_text(toolchain.name, scope), expand_text(toolchain.version, scope)),
    )
