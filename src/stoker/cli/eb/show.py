"""What --show-config prints."""

import os
from collections.abc import Iterator

from stoker.config.easybuild.table import Configuration, Given, eb_options
from stoker.config.easybuild.translate import folder, robot_paths
from stoker.recipe.collection.index import default_collection
from stoker.report.console import without_secrets

_PATHS = ("prefix", "installpath-software", "installpath-modules", "search-paths")


def show_config(configuration: Configuration) -> Iterator[str]:
    def level(*names: str) -> str:
        return next((configuration[name].level for name in names if name in configuration), "D")

    rows = {
        name: (given.level, _shown(given))
        for name, given in configuration.items()
        if not (given.is_default and given.text) and name not in ("show-config", "robot")
    }
    for name in ("buildpath", "installpath", "repositorypath", "sourcepath"):
        rows[name] = (level(name, "prefix"), os.path.abspath(folder(configuration, name)))
    paths = robot_paths(configuration)
    rows["robot-paths"] = (
        "D" if paths == [str(default_collection())] else level("robot-paths", "robot"),
        ", ".join(paths),
    )
    if configuration.value("robot", False) is not False:
        rows["robot"] = (level("robot"), ", ".join(paths))
    rows.setdefault("rpath", ("D", "True"))
    if configuration.value("show-full-config"):
        others = (option for option in eb_options().values() if "help" not in option.name and option.name != "version")
        rows = {option.name: ("D", option.default.split("|")[0] or "None") for option in others} | rows
    yield "#"
    yield "# Current EasyBuild configuration"
    yield "# (C: command line argument, D: default value, E: environment variable, F: configuration file)"
    yield "#"
    width = max(map(len, rows))
    yield from (f"{name:{width}} ({rows[name][0]}) = {rows[name][1]}" for name in sorted(rows))


def _shown(given: Given) -> str:
    if given.option.name == "http-header-fields-urlpat":
        return "(hidden)"
    if isinstance(given.value, tuple):
        return without_secrets(", ".join(given.value))
    if given.text and given.option.name in _PATHS:
        return ", ".join(map(os.path.abspath, given.text.split(":")))
    return without_secrets(given.text) or "''"
