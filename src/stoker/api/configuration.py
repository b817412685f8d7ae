"""The settings in force, and where each came from."""

from typing import NamedTuple

from stoker.config.choices import own_value, prevailing, settings_from
from stoker.config.easybuild.standing import read_configuration
from stoker.config.easybuild.table import Given
from stoker.config.easybuild.translate import choices_from, not_honoured
from stoker.config.standing import Choice, config_files, easybuild_files
from stoker.settings import Settings


class SettingsInForce(NamedTuple):
    settings: Settings
    origins: dict[str, str]  # by field, for those that someone chose
    files: list[str]  # weakest first
    unsupported: list[Given]  # EasyBuild's options that would stop some command


def settings_in_force(own: list[Choice]) -> SettingsInForce:
    """Unlike other commands, it refuses none of EasyBuild's options."""
    configuration = read_configuration([], own_value(own, "ignore_easybuild", ()))
    choices = [*choices_from(configuration), *own]
    return SettingsInForce(
        settings_from(choices),
        {field: choice.origin for field, choice in prevailing(choices).items()},
        list(map(str, [*easybuild_files(), *configuration.value("configfiles", ()), *config_files()])),
        [given for given in not_honoured(configuration) if given.option.bearing],
    )
