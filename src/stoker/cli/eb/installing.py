"""What `stoker eb` prints of a build or a fetch, and the status that it ends with."""

import sys

from stoker import api
from stoker.api.eb import building
from stoker.api.selecting import Selection
from stoker.api.stopping import settings_for_a_stop
from stoker.cli.eb import statuses
from stoker.report.console import complain
from stoker.settings import Settings

_LABELS = {"passed": "[SUCCESS]", "cached": "[SUCCESS]", "failed": "[FAILED] "}


def fetch(selection: Selection, settings: Settings) -> int:
    status = 0
    for outcome in building.fetch(selection, settings):
        if outcome.error:
            complain(outcome.error)
            status = status or statuses.OF_FAULT.get(outcome.error.fault, statuses.NO_SOURCE)
        else:
            print(f"== {outcome.state}: {outcome.path}", flush=True)
    return status


def install(selection: Selection, settings: Settings, stop: str | None) -> int:
    settings = settings_for_a_stop(settings) if stop else settings
    plan, record, status = api.build(selection, settings, sys.stdout, building.AsEasyBuild(settings, stop))
    outcomes = record.outcomes if record else {}
    steps = [(spec, outcomes[spec.module]) for spec in plan.steps if spec.module in outcomes]
    if steps:
        print(f"== Build succeeded for {sum(outcome.ok for _, outcome in steps)} out of {len(steps)}\n== Summary:")
        for spec, outcome in steps:
            print(f"   * {_LABELS.get(outcome.state, '[SKIPPED]')} {spec.module}")
    if status != statuses.FAILED or settings.keep_going:
        return status
    return statuses.failure_status((outcome, spec.support.kind == "eb") for spec, outcome in steps)
