"""Test suites of which a recipe lets some tests fail."""

from collections.abc import Sequence

from stoker.actions import Actions, Note
from stoker.builders.base import Builder

_NAMED = 20


def fail_tests(builder: Builder, cause: str, parameter: str, hint: str | None = None) -> Actions:
    if not builder.settings.ignore_test_failure:
        raise builder.error(cause, parameter, hint)
    yield Note(f"{cause}, which --ignore-test-failure lets pass", warning=True)


def allow_failures(builder: Builder, count: int, names: Sequence[str], parameter: str, hint: str) -> Actions:
    """Fail if there are more than the parameter allows. Those within it stay as a warning."""
    allowed = int(builder.option(parameter) or 0)
    listing = ", ".join([*names[:_NAMED], *["..."] * (len(names) > _NAMED)])
    cause = f"{count} of {builder.name}'s tests failed, and {parameter} allows {allowed}: {listing}"
    if count > allowed:
        yield from fail_tests(builder, cause, parameter, hint)
    elif count:
        yield Note(cause, warning=True)
