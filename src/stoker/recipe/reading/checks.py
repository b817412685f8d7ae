"""Judge the names and types of parameters, in a recipe and in the options of its extensions and components."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

from stoker.errors import InputError, did_you_mean
from stoker.recipe.easyblocks import easyblock_names, lineage, parameters_of
from stoker.recipe.language.limits import MAX_STEPS, MAX_UNKNOWN_NAMES
from stoker.recipe.language.script import Script, ScriptPlace
from stoker.recipe.parameters import ALTERNATIVE_NAMES, ANY, FLAG, FORMAT_VERSION, TEXT, TEXTS, TYPES
from stoker.recipe.reading.deprecated import DEPRECATED
from stoker.versions import version_key

Written = dict[str, ScriptPlace]
Types = Mapping[str, tuple[type, ...]]

EXTENSION_OPTIONS: Types = {
    "extract_cmd": TEXT,
    "modulename": (*TEXTS, bool),
    "nosource": FLAG,
    "source_tmpl": TEXT,
    "sources": (*TEXTS, dict),
}

# Public recipes give these another type than their defaults have.
LOOSE = frozenset({"libint_compiler_configopts", "patchlevels", "separate_build_dir", "testinstall"})

# Misspellings that public recipes hold, and build with.
IGNORED_OPTIONS = frozenset({"source_templ", "preinstallopts "})

# Parameters of EasyBuild 4 and older, and what to do about each.
REMOVED = {
    "makeopts": "use buildopts",
    "premakeopts": "use prebuildopts",
    "license": "use license_file or software_license",
    "use_easy_install": "remove it: Python packages are installed with pip",
    "use_setup_py_develop": "use use_pip_editable",
}
FATAL = frozenset({"makeopts", "premakeopts", "license"})  # EasyBuild passes over the others

# How much a name must resemble a parameter to be taken for a misspelling of it.
LIKELY = 0.8
TYPO_TO_EASYBUILD = 0.85
NEAR_CERTAIN = 0.87

STEPS = (
    *("fetch", "ready", "source", "extract", "patch", "prepare", "configure", "build", "test", "install", "extensions"),
    *("postiter", "postproc", "sanitycheck", "cleanup", "module", "permissions", "package", "testcases"),
)

TYPE_WORDS = {str: "text", bool: "True or False", int: "a number", list: "a list", dict: "a dict"}
LISTS_OF_TEXT = frozenset(
    {"preconfigopts", "configopts", "prebuildopts", "buildopts", "preinstallopts", "installopts", "pretestopts"}
    | {"testopts", "postinstallcmds", "postinstallmsgs", "unwanted_env_vars", "cuda_compute_capabilities"}
)


def written_in(place: ScriptPlace, what: str) -> Written:
    """The entries of a dict of parameters, each under its usual name."""
    if not isinstance(place.value, dict):
        raise place.wrong(what, "a dict")
    written: Written = {}
    for key, value in place.value.items():
        entry = ScriptPlace(place.script, value, place, key)
        if not isinstance(key, str):
            raise entry.error(f"the names in {what} must be text, not {key!r:.80}", "put it in quotes")
        name = ALTERNATIVE_NAMES.get(key, key)
        if name in written:
            raise entry.error(f"{written[name].key} and {key} are one parameter, and both are set", "keep one of them")
        written[name] = entry
    return written


def check_type(name: str, place: ScriptPlace, types: tuple[type, ...]) -> None:
    value = place.value
    if not isinstance(value, types) and value is not None and name not in LOOSE:
        if types is FLAG and value in ("True", "true"):
            return
        words = [TYPE_WORDS[kind] for kind in ((bool,) if types is FLAG else types) if kind in TYPE_WORDS]
        hint = "put it in [ ]" if list in types and str not in types and isinstance(value, str) else None
        raise place.wrong(name, " or ".join(words), hint)
    if name in SHAPES and value is not None:
        SHAPES[name](name, place)


def _texts(name: str, place: ScriptPlace) -> None:
    for item in place.items():
        item.text(f"each item of {name}")


def _number(name: str, place: ScriptPlace) -> None:
    if isinstance(place.value, str) and not (place.value.isdecimal() or place.value.startswith("%(")):
        raise place.wrong(name, "a number")


def _sanity_paths(name: str, place: ScriptPlace) -> None:
    for key, paths in place.entries().items():
        if key not in ("files", "dirs"):
            hint = did_you_mean(str(key)[:100], ("files", "dirs")) or "its keys are 'files' and 'dirs'"
            raise paths.error(f"{name} has no key {key!r:.80}", hint)
        if not isinstance(paths.value, list | tuple):
            raise paths.wrong(f"{name}[{key!r}]", "a list", "put it in [ ]")
        for at, path in enumerate(paths.value):
            if not isinstance(path, str | tuple | list | dict):
                raise paths[at].wrong(f"each path of {name}", "text or a tuple of alternatives")


def _commands(name: str, place: ScriptPlace) -> None:
    for item in place.items():
        if not isinstance(item.value, str | tuple | list | bool):
            raise item.wrong(f"each item of {name}", "text")


def _steps(name: str, place: ScriptPlace) -> None:
    for item in place.items():
        if item.text(f"each item of {name}") not in STEPS:
            hint = did_you_mean(item.value[:100], STEPS) or f"the steps are {', '.join(STEPS)}"
            raise item.error(f"there is no step {item.value!r:.80}", hint)


def _named_entries(name: str, place: ScriptPlace) -> None:
    for key, entry in place.entries().items():
        if not isinstance(key, str):
            raise entry.error(f"the names in {name} must be text, not {key!r:.80}", "put it in quotes")


def _format_version(name: str, place: ScriptPlace) -> None:
    if version_key(place.text(name)) > version_key(FORMAT_VERSION):
        cause = f"the recipe is for EasyBuild {place.value:.40}, and stoker reads those of {FORMAT_VERSION}"
        raise place.error(cause, f"remove {name} if the recipe needs nothing newer")


SHAPES: dict[str, Callable[[str, ScriptPlace], object]] = {
    **dict.fromkeys(LISTS_OF_TEXT, _texts),
    **dict.fromkeys(("modaliases", "modextrapaths", "modextravars", "toolchainopts"), _named_entries),
    **dict.fromkeys(("moduleclass", "modaltsoftname"), lambda name, place: place.name(name)),
    "easybuild_version": _format_version,
    "skipsteps": _steps,
    "maxparallel": _number,
    "parallel": _number,
    "sanity_check_paths": _sanity_paths,
    "sanity_check_commands": _commands,
}


def _resembles(name: str, known: Iterable[str], cutoff: float) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(name[:100].lower(), known, n=1, cutoff=cutoff))


def _is_misspelt(name: str, easyblock: str, place: ScriptPlace, cutoff: float) -> bool:
    if name in place.script.judged or name in _takers():
        return False
    place.script.budget.step(MAX_STEPS // MAX_UNKNOWN_NAMES)
    known = [*(parameters_of(easyblock) or TYPES), *ALTERNATIVE_NAMES, *EXTENSION_OPTIONS]
    if name not in known and _resembles(name, known, cutoff):
        return True
    place.script.judged.add(name)
    return False


def _is_the_sites(name: str, easyblock: str, script: Script) -> bool:
    """Whether the site's own easyblock or builder takes it. An easyblock may extend any public one."""
    dialect = script.dialect
    if name in dialect.builders.get(easyblock, ()):
        return True
    if not any(base in dialect.easyblocks for base in lineage(easyblock)):
        return False
    return name in dialect.words or (name in _takers() and name not in script.helpers)


@cache
def _takers() -> dict[str, list[str]]:
    """For each parameter of any easyblock, those that take it, generic ones first."""
    takers: dict[str, list[str]] = {}
    for easyblock in sorted(easyblock_names(), key=lambda name: (name.startswith("EB_"), len(name))):
        for name in parameters_of(easyblock) or ():
            takers.setdefault(name, []).append(easyblock)
    return takers


def _refuse(name: str, place: ScriptPlace, easyblock: str, known: Types, otherwise: str) -> InputError:
    if name in REMOVED:
        return place.error(f"{name} is no longer a parameter in EasyBuild 5", REMOVED[name])
    if name in _takers():
        hint = f"{', '.join(_takers()[name][:3])} would take it; change the easyblock or remove the parameter"
        return place.error(f"{easyblock} has no parameter {name!r}", hint)
    return place.error(f"unknown parameter {name!r:.80}", did_you_mean(name[:100], known) or otherwise)


def check_recipe(written: Written, easyblock: str) -> None:
    """Check types, and take out the recipe's own variables, which lack `local_`."""
    public, script = parameters_of(easyblock), written["name"].script
    known = public or TYPES
    for name in [name for name in written if name not in known and not _is_the_sites(name, easyblock, script)]:
        _judge_unknown(name, written[name], easyblock)
        if public is not None:
            del written[name]
    for name, place in written.items():
        check_type(name, place, known.get(name, ANY))


def _judge_unknown(name: str, place: ScriptPlace, easyblock: str) -> None:
    public, script = parameters_of(easyblock), place.script
    known = public or TYPES
    excused = name in script.helpers or public is None
    otherwise = f"if it is a variable of your own, call it local_{name:.80}"
    if name in REMOVED or _is_misspelt(name, easyblock, place, NEAR_CERTAIN if excused else LIKELY):
        error = _refuse(name, place, easyblock, known, otherwise)
        if name in FATAL or _resembles(name, known, TYPO_TO_EASYBUILD):
            raise error
        script.doubt(error)
    elif not excused and name in _takers():
        script.doubt(_refuse(name, place, easyblock, known, otherwise))
    elif not excused:
        script.warn(place.line, f"{name:.80} is no parameter, and has no effect; {otherwise}")


def check_options(written: Written, easyblock: str, *, shared: bool = False) -> None:
    """Options that are `shared` by parts with several easyblocks need only suit some easyblock."""
    public = parameters_of(easyblock)
    known = public or TYPES
    for name, place in written.items():
        if types := EXTENSION_OPTIONS.get(name) or known.get(name):
            check_type(name, place, types)
            continue
        if _is_the_sites(name, easyblock, place.script):
            continue
        is_idle = name in IGNORED_OPTIONS or name in REMOVED or name in DEPRECATED
        if not is_idle and _is_misspelt(name, easyblock, place, LIKELY if public else NEAR_CERTAIN):
            place.script.doubt(_refuse(name, place, easyblock, {**known, **EXTENSION_OPTIONS}, "remove it"))
        elif is_idle or (public and not (shared and name in _takers())):
            place.script.warn(place.line, f"{easyblock} ignores the option {name!r:.80}")
