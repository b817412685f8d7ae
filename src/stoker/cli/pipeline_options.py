"""The settings of the commands that run a pipeline's jobs."""

import argparse

from stoker.ci.model import Pipeline
from stoker.cli.options import argument_choices, read_choices
from stoker.config.choices import settings_from
from stoker.config.standing import choose, standing_choices
from stoker.config.table import OPTIONS
from stoker.settings import Settings

SETTINGS = ("cache", "prefix", "recipes", "sources", "plan", "build")


def pipeline_settings(pipeline: Pipeline, arguments: argparse.Namespace) -> Settings:
    from stoker.ci.state.folder import state_dir

    history = choose(OPTIONS["history"], str(state_dir(pipeline.root) / "history.db"), "the default")
    builds = any(job.recipes for job in pipeline.jobs.values())  # or else EasyBuild's settings have no bearing
    choices = read_choices(arguments) if builds else [*standing_choices(), *argument_choices(arguments)]
    return settings_from([history, *choices])
