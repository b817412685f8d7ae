"""From all that was chosen, weakest first, to one frozen `Settings`."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from stoker.config.standing import Choice, easybuild_is_configured, user_folder
from stoker.errors import InputError
from stoker.naming import SCHEMES
from stoker.settings import Settings, settings_under
from stoker.site.naming import is_the_sites
from stoker.system import machine


def prevailing(choices: Iterable[Choice]) -> dict[str, Choice]:
    """A later choice replaces an earlier one. A prefix also replaces the install folders named to the other tool."""
    chosen: dict[str, Choice] = {}
    for choice in choices:
        if choice.option.name == "prefix":
            for field in ("software_dir", "modules_dir", "recipe_archive"):
                if field in chosen and chosen[field].for_easybuild != choice.for_easybuild:
                    del chosen[field]
        chosen[choice.option.field] = choice
    return chosen


def settings_from(choices: Iterable[Choice]) -> Settings:
    winners = prevailing(choices)
    chosen: dict[str, Any] = {field: choice.value for field, choice in winners.items()}
    prefix = chosen.pop("prefix", None) or Path(os.path.expanduser("~/.local/stoker"))
    for folder in chosen.get("recipes", ()):
        if not (folder.is_dir() or winners["recipes"].for_easybuild):  # EasyBuild passes over those
            raise InputError("this folder of recipes does not exist", file=folder)
    if not chosen.get("recipes"):
        from stoker.recipe.collection.index import default_collection

        chosen["recipes"] = (default_collection(),)
    if partial := [name for name in ("skip", "module_only", "sanity_check_only") if chosen.get(name)]:
        chosen["rebuild"] = True
        if "sanity_check_only" in partial and (len(partial) > 1 or chosen.get("skip_sanity_check")):
            raise InputError("--sanity-check-only does not go with --skip, --module-only or --skip-sanity-check")
    defaults = {
        "index_dir": user_folder("XDG_CACHE_HOME", "~/.cache") / "stoker",
        "history": prefix / "history.db",
        "jobs": chosen.get("jobs") or machine.usable_cores(),
        "memory": chosen.get("memory") or machine.usable_memory(),
    }
    settings = settings_under(prefix, **{**defaults, **chosen})
    if (scheme := settings.module_naming_scheme) and scheme not in SCHEMES and not is_the_sites(scheme, settings):
        from stoker.config.easybuild.table import OptionError

        hint = f"it is one of {', '.join(SCHEMES)}, or a class in the files of --include-module-naming-schemes"
        raise OptionError(f"{winners['module_naming_scheme'].origin}: there is no naming scheme {scheme!r}", hint=hint)
    return settings


def own_value(choices: Iterable[Choice], field: str, default: Any) -> Any:
    return choice.value if (choice := prevailing(choices).get(field)) else default


def with_easybuild(own: list[Choice], groups: Collection[str]) -> list[Choice]:
    """EasyBuild's configuration goes below stoker's. What can't be honoured stops the commands that it bears on."""
    if not easybuild_is_configured():
        return own
    from stoker.config.easybuild.standing import read_configuration
    from stoker.config.easybuild.translate import choices_from, not_honoured, refuse

    configuration = read_configuration([], own_value(own, "ignore_easybuild", ()))
    choices = [*choices_from(configuration), *own]
    on_slurm = "slurm" in groups and own_value(choices, "backend", "local") == "slurm"
    bearings = {*groups, *(["job"] if on_slurm else [])}
    refuse([given for given in not_honoured(configuration) if given.option.bearing in bearings])
    return choices
