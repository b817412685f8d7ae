"""Tests whose exit status says nothing, so that the builder judges their output."""

import re

from stoker.builders import Actions, Builder, Note, Run


def ranks_environment(builder: Builder) -> dict[str, str]:
    """What lets MPI ranks start on a build machine."""
    return builder.mpi.test_environment if builder.mpi else {}


def launch(builder: Builder, ranks: int | str) -> str:
    """What stands before a program to start it with MPI, if there is one."""
    return builder.mpi.launch(ranks) if builder.mpi else ""


def fail_tests(builder: Builder, cause: str) -> Actions:
    """A dry run has no output to judge."""
    if builder.context.dry_run:
        return
    if not builder.settings.ignore_test_failure:
        raise builder.error(cause, "runtest")
    yield Note(f"{cause}, which --ignore-test-failure lets pass", warning=True)


def expect_output(builder: Builder, run: Run, pattern: str) -> Actions:
    done = yield run
    if not re.search(pattern, done.output, re.MULTILINE):
        yield from fail_tests(builder, f"the output of `{run.command}` has nothing like {pattern!r}")
