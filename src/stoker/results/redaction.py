"""Test names hold their parameters, and messages hold values, so either can hold a secret."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from stoker.results.model import Report
from stoker.system.secrets import Secrets

if TYPE_CHECKING:
    from stoker.results.judgement import Judgement


def without_secrets(report: Report) -> Report:
    secrets = Secrets()
    passing = "\n".join(f"{test.id}\n{test.message}" for test in report.tests if not test.failed_attempts)
    are_clean = secrets.hide(passing) == passing  # one search, since there may be a great many
    tests = tuple(test if are_clean and not test.failed_attempts else secrets.hide_in(test) for test in report.tests)
    return replace(secrets.hide_in(replace(report, tests=())), tests=tests)


def judgement_without_secrets(judgement: "Judgement") -> "Judgement":
    rest = Secrets().hide_in(replace(judgement, report=replace(judgement.report, tests=())))
    return replace(rest, report=without_secrets(judgement.report))
