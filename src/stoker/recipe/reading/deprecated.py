"""Parameters that EasyBuild 5 still takes, turned into what replaces them."""

from stoker.recipe.language.script import ScriptPlace

DEPRECATED = ("allow_append_abs_path", "allow_prepend_abs_path", "modextrapaths_append", "env_mod_extra_paths_append")
APPENDED = "its paths are appended, while EasyBuild 5.4 prepends them: use modextrapaths with 'prepend': False"


def replace_deprecated(written: dict[str, ScriptPlace]) -> None:
    """Absolute paths need no permission any more."""
    if (paths := written.get("docpaths")) and isinstance(paths.value, dict):  # EasyBuild lists its keys
        written["docpaths"] = ScriptPlace(paths.script, list(paths.value), paths.parent, paths.key)
    for name in DEPRECATED:
        if (place := written.pop(name, None)) is None:
            continue
        remark = APPENDED if name.endswith("_append") else "modextrapaths takes absolute paths without it"
        place.script.warn(place.line, f"{name} is deprecated; {remark}")
        if name.endswith("_append") and place.value:
            written["modextrapaths"] = _with_appended(written.get("modextrapaths"), place)


def _with_appended(usual: ScriptPlace | None, appended: ScriptPlace) -> ScriptPlace:
    for place in filter(None, (usual, appended)):
        if not isinstance(place.value, dict):
            raise place.wrong(place.key, "a dict")
    table = dict(usual.value) if usual else {}
    for variable, paths in appended.entries().items():
        if variable in table:
            raise paths.error(f"{variable!s:.80} is in both modextrapaths and {appended.key}", "keep one of them")
        table[variable] = {"paths": paths.value, "prepend": False}
    return ScriptPlace(appended.script, table, appended.parent, (usual or appended).key)
