"""Running test suites that start MPI ranks, and judging those that exit with 0 whatever they find."""

import re

from stoker.actions import Actions, Note, SetEnv
from stoker.builders.base import Builder
from stoker.builders.parameters import Parameter

_LAPACK_TOTALS = re.compile(r"^--> ALL PRECISIONS\s+(\d+)\s+(\d+)\s+\(.*?\)\s+(\d+)", re.MULTILINE)
_LIMITS = {"max_failing_lapack_tests_num_errors": "numerical", "max_failing_lapack_tests_other_errors": "other"}


def allow_ranks(builder: Builder) -> Actions:
    """Let the tests start more ranks than the build machine has cores."""
    if builder.option("runtest") and builder.mpi:
        yield SetEnv({**builder.mpi.test_environment})


def fail_tests(builder: Builder, cause: str, parameter: str | None = None, hint: str | None = None) -> Actions:
    if not builder.settings.ignore_test_failure:
        raise builder.error(cause, parameter, hint)
    yield Note(f"{cause}, which --ignore-test-failure lets pass", warning=True)


class RunsLapackTests(Builder):
    """An implementation of LAPACK, which may fail a few of the reference's tests."""

    max_failing_lapack_tests_num_errors = Parameter[int](0)
    max_failing_lapack_tests_other_errors = Parameter[int](0)
    run_lapack_tests = Parameter[bool](False)

    def judge_lapack(self, command: str, output: str, hint: str | None = None) -> Actions:
        if self.context.dry_run:
            return
        if not (totals := _LAPACK_TOTALS.search(output)):
            yield from fail_tests(self, f"`{command}` ended without its summary", "run_lapack_tests", hint)
            return
        yield Note(f"of {totals[1]} LAPACK tests, {totals[2]} had numerical errors and {totals[3]} had others")
        for (parameter, kind), count in zip(_LIMITS.items(), totals.groups()[1:], strict=True):
            if int(count) > (limit := getattr(self, parameter)):
                cause = f"{count} of {totals[1]} LAPACK tests had {kind} errors, and {parameter} allows {limit}"
                yield from fail_tests(self, cause, parameter, hint)
