"""What `stoker eb` prints of a build or a fetch, and the status that it ends with."""

import sys
import time
from pathlib import Path

from stoker import api
from stoker.api.eb import building
from stoker.api.selecting import Selection
from stoker.api.stopping import settings_for_a_stop
from stoker.cli.eb import statuses
from stoker.config.easybuild.table import Configuration
from stoker.plan.model import Spec
from stoker.report.console import complain
from stoker.schedule.events import Outcome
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


def report_tests(steps: list[tuple[Spec, Outcome]], began: float, configuration: Configuration) -> None:
    if file := configuration.value("dump-test-report"):
        from stoker.api.eb.dumps import write_test_report

        write_test_report(steps, began, Path(file), configuration.value("test-report-env-filter"))
        print(f"== Test report dumped to {file}")


def install(selection: Selection, settings: Settings, configuration: Configuration) -> int:
    stop, began = configuration.value("stop") or None, time.time()
    settings = settings_for_a_stop(settings) if stop else settings
    plan, record, status = api.build(selection, settings, sys.stdout, building.AsEasyBuild(settings, stop))
    outcomes = record.outcomes if record else {}
    steps = [(spec, outcomes[spec.module]) for spec in plan.steps if spec.module in outcomes]
    if steps:
        print(f"== Build succeeded for {sum(outcome.ok for _, outcome in steps)} out of {len(steps)}\n== Summary:")
        for spec, outcome in steps:
            print(f"   * {_LABELS.get(outcome.state, '[SKIPPED]')} {spec.module}")
    report_tests(steps, began, configuration)
    if status != statuses.FAILED or settings.keep_going:
        return status
    return statuses.failure_status((outcome, spec.support.kind == "eb") for spec, outcome in steps)
