"""The options with which an install was made. It is judged and rebuilt with those, unless others are chosen."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from stoker.api.upkeep.easybuild_report import EasyBuildRun, easybuild_runs
from stoker.config.table import OPTIONS
from stoker.plan.build_options import SHAPING
from stoker.plan.ingredients import Kind
from stoker.settings import Settings
from stoker.store.manifest import Manifest
from stoker.store.query.survey import Survey

RESOLVING = ("filter_deps", "minimal_toolchains", "add_system_to_minimal_toolchains")
OF_A_BUILD = (
    *RESOLVING,
    *("hide_deps", "use_host", "optarch", "rpath", "cuda_compute_capabilities", "filter_env_vars", "eb_options"),
    *SHAPING,
)
DEFAULTS = {field.name: field.default for field in fields(Settings)}
_INHERITED = (*OF_A_BUILD, "use_existing_modules")
_IN_EASYBUILD = {"skip_tests": "skip-test-step"}


def option_name(field: str) -> str:
    return field.replace("_", "-")


def read_values(raw: Mapping[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """From options' names to the fields of `Settings`. What is absent or makes no sense here is the default."""
    values = {field: DEFAULTS[field] for field in wanted}
    for field in wanted:
        if (value := raw.get(option_name(field), "")) != "":
            with suppress(ValueError):
                values[field] = OPTIONS[option_name(field)].read(value)
    return values


def options_of_run(run: EasyBuildRun, wanted: Collection[str] = _INHERITED) -> dict[str, Any]:
    renamed = {option_name(field): run.options.get(name, "") for field, name in _IN_EASYBUILD.items()}
    return read_values(run.options | renamed, wanted)


class InheritedSettings:
    def __init__(self, settings: Settings, chosen: Collection[str], survey: Survey) -> None:
        """`chosen` names the fields that the command line, a variable or a config file has set."""
        self._settings = replace(settings, upstream=survey.layers.upstream)
        self._chosen = chosen
        self._survey = survey
        self._known: dict[str | bytes, tuple[Settings, Settings]] = {}

    def for_now(self, module: str) -> Settings:
        return self.both(module)[1]

    def both(self, module: str) -> tuple[Settings, Settings]:
        """As it was made, and with what is chosen now. Installs that were made alike get the same objects."""
        manifest = self._survey.member(module).manifest
        if manifest:
            in_key = [pair for pair in manifest.ingredients.items() if pair[0][:1] == "-"]
            question = msgspec.json.encode((manifest.options, in_key))
            return self._known.get(question) or self._keep(question, _options_in(manifest))
        runs = easybuild_runs(self._survey.store.install_dir(module))
        recorded = options_of_run(runs[0]) if runs else {}
        return self._known.get(repr(recorded)) or self._keep(repr(recorded), recorded)

    def _keep(self, question: str | bytes, recorded: dict[str, Any]) -> tuple[Settings, Settings]:
        unchosen = {field: value for field, value in recorded.items() if field not in self._chosen}
        self._known[question] = replace(self._settings, **recorded), replace(self._settings, **unchosen)
        return self._known[question]


def _options_in(manifest: Manifest) -> dict[str, Any]:
    in_key = (pair for pair in manifest.ingredients.items() if pair[0].startswith(Kind.OPTION))
    raw: dict[str, Any] = {label.removeprefix(Kind.OPTION): value for label, value in in_key}
    raw["rpath-override-dirs"] = raw.get("rpath-override-dirs", "").split(",")
    return read_values(raw | {option_name(field): value for field, value in manifest.options.items()}, _INHERITED)
