"""The settings of one `stoker eb`, and what it refuses before it starts."""

import os
from collections.abc import Mapping

from msgspec.structs import replace

from stoker.config.choices import own_value, settings_from
from stoker.config.easybuild.standing import DEFAULT_PREFIX
from stoker.config.easybuild.table import Configuration, OptionError
from stoker.config.easybuild.translate import choices_from, not_honoured, refuse
from stoker.config.standing import Choice, choose
from stoker.config.table import OPTIONS
from stoker.errors import InputError
from stoker.modules.model import variable_suffix
from stoker.naming import FLAT, PackageId
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.site.interface.build_options import worth_keeping


def eb_settings(configuration: Configuration, own: list[Choice]) -> Settings:
    """Here EasyBuild's words count more than stoker's own configuration, which adds what `eb` has no words for."""
    refused = not_honoured(configuration, ["refused"])
    if configuration.value("stop") and configuration.value("extended-dry-run"):
        refused.append(configuration["stop"])
    if configuration.value("easyblock") and not configuration.value("avail-easyconfig-params"):
        refused.append(configuration["easyblock"])
    has_jobs = configuration.value("job")
    refuse([given for given in refused if given.option.bearing != "job" or given.level == "C" or has_jobs])
    upstream = [*map(str, own_value(own, "upstream", ())), os.environ.get("MODULEPATH", "")]
    habits = {"dependencies": False, "keep-going": False, "refresh": False, "upstream": upstream}
    weakest = _defaults({"prefix": DEFAULT_PREFIX, "job-time": "24:00:00", "module-naming-scheme": FLAT})
    # EasyBuild lets any command download, and no reading of a recipe tells which will.
    weakest += _defaults({"isolate-network": bool(own_value(own, "offline", False))})
    settings = settings_from([*weakest, *own, *_defaults(habits), *choices_from(configuration)])
    if (tool := configuration.value("modules-tool", "Lmod")) != "Lmod" and settings.module_syntax == "Lua":
        raise OptionError(f"modules-tool is {tool}, which can't read Lua", hint="set module-syntax to Tcl")
    said = {name: given.text for name, given in configuration.items()}
    return replace(settings, easybuild_said=worth_keeping(said))


def _defaults(values: Mapping[str, object]) -> list[Choice]:
    return [choose(OPTIONS[name], value, "the default") for name, value in values.items()]


def check_session(configuration: Configuration) -> None:
    if os.geteuid() == 0 and not configuration.value("allow-use-as-root-and-accept-consequences"):
        hint = "use another account, or add --allow-use-as-root-and-accept-consequences"
        raise InputError("recipes would run their commands as root", hint=hint)
    allowed = configuration.value("allow-loaded-modules", ("EasyBuild",))
    loaded = [
        module
        for module in os.environ.get("LOADEDMODULES", "").split(":")
        if (name := PackageId.of(module).name) not in allowed and f"EBROOT{variable_suffix(name)}" in os.environ
    ]
    action = configuration.value("detect-loaded-modules", "warn")
    if loaded and action == "error":
        raise InputError(f"modules are loaded: {', '.join(loaded)}", hint="unload them, or see --allow-loaded-modules")
    if loaded and action == "warn":
        warn(f"modules are loaded, which builds will not see: {', '.join(loaded)}")
