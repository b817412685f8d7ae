"""What speaks against a run of a test command, beyond its failed tests."""

import re
from pathlib import Path

import msgspec

from stoker.results.model import Report, ends_as_if_failing_fast
from stoker.results.reading import log_lines
from stoker.results.shell import Step, parse_command

# The status with which each runner says "tests failed", and nothing worse. Meson's and TAP's may be their number.
_TESTS_FAILED = {"pytest": 1, "unittest": 1, "gtest": 1, "ctest": 8, "bazel": 3, "make": 2, "cargo": 101}
_MAKE_ERROR = re.compile(r"make(?:\[\d+\])?: \*\*\* (?:\[(?:.*: )?(.+?)\] |No rule to make target)")
_NINJA_ERROR = re.compile(r"FAILED: (?:\[code=\d+\] )?(\S+) ?$")
_TEST_TARGET = re.compile(r"(?:.*/)?(?:[\w-]*(?:check|test)s?(?:[-_][\w-]*)?(?:\.util|\.dir/\w+)?|test-suite\.log)$")
_UNITTEST_FAILS_FAST = re.compile(r"(?:unittest|\.py)\b.* (?:-[bcqv]*f[bcqv]*|--failf\w*)(?![\w-])")


class SuiteRun(msgspec.Struct, frozen=True):
    command: str
    status: int
    output: Path
    report: Report


def faults(run: SuiteRun) -> list[str]:
    """What went wrong that is no failed test, and that neither a rerun nor the policy can excuse."""
    report, status = run.report, run.status
    if report.runner == "unknown":
        return [f"the command exited with {status}, and no test results were recognised"] if status else []
    explained = not status or (bool(report.failed) and _means_tests_failed(run))
    if report.problems and (report.complete or not (explained and _may_have_failed_fast(report))):
        return list(report.problems)
    if report.unnamed.get("failed"):
        return [f"the output does not name {report.unnamed['failed']} of the failed tests"]
    if not explained:
        return [f"failed tests do not account for the exit status {status}"]
    if target := _other_failed_target(run.output) if status else None:
        return [f"{target} failed too, and is no test"]
    return []


def gaps(run: SuiteRun, *, errexit: bool) -> list[str]:
    """What a failed test kept from running. With `errexit`, the shell ends at the first step that fails."""
    if not run.report.failed:
        return []
    if not run.report.complete:
        return list(run.report.problems)
    if _stopped_in_silence(run):
        return ["the runner stopped at a failure, and later tests did not run"]
    if run.status and _hides_later_steps(run.command, errexit or bool(re.search(r"\bset -\w*e", run.command))):
        return ["the command has several steps, and those after the failure did not run"]
    return []


def only_seems_cut_short(run: SuiteRun) -> bool:
    """Scripts print lines like Automake's. Under mpirun or `make -j`, GoogleTest programs mix their lines."""
    if run.report.runner != "gtest":
        return run.report.runner == "automake"
    begun = ended = 0
    for line in log_lines(run.output):
        begun += len(re.findall(r"Running \d+ tests? from", line))
        ended += line.count("[  PASSED  ]")
    return ended >= begun > 1


def _may_have_failed_fast(report: Report) -> bool:
    """As opposed to a runner that a test took down with it."""
    survives_crashes = report.runner in ("ctest", "meson", "bazel", "prove")
    fatal = ("build", "collection") if survives_crashes else ("build", "collection", "crash", "timeout")
    return bool(report.failed) and not any(test.way in fatal for test in report.failed)


def _stopped_in_silence(run: SuiteRun) -> bool:
    runners = run.report.runner.split("+")
    if "cargo" in runners:  # it ends at the first program that fails, and the documentation comes last
        return "--no-fail-fast" not in run.command and not re.search(r" \(line \d+\)$", run.report.failed[0].id)
    if "go" in runners:
        return "-failfast" in run.command
    if "gtest" in runners and (ends_as_if_failing_fast(run.report.tests) or "fail_fast" in run.command.lower()):
        return bool(run.report.counts["skipped"])
    return "unittest" in runners and _UNITTEST_FAILS_FAST.search(run.command) is not None


def _means_tests_failed(run: SuiteRun) -> bool:
    status, runner, parsed = run.status, run.report.runner, parse_command(run.command)
    steps = parsed.testing_steps if parsed else []
    tools = [launcher[0] for step in steps if (launcher := step.launcher()) and launcher[0] in _TESTS_FAILED]
    if status in map(_TESTS_FAILED.get, tools):
        return True
    if tools and len(tools) == len(steps):
        return False
    if runner in ("meson", "tap"):
        return 0 < status < 124
    # A script may pass on its runner's status or make's, or say 1.
    return status in (1, _TESTS_FAILED.get(runner), _TESTS_FAILED["make"]) and (status, runner) != (2, "pytest")


def _hides_later_steps(command: str, errexit: bool) -> bool:
    parsed = parse_command(command)
    if parsed is None:
        return re.search(r"&&|\b(?:for|while)\b" + r"|[;\n]" * errexit, command.strip()) is not None
    main = parsed.main

    def stops(step: Step) -> bool:
        return step.then == "&&" or (errexit and step.then == ";")

    def may_have_failed(step: Step) -> bool:
        """In `tests && more tests`, the failure may be the first step's."""
        is_peer = not main.launcher() and (step.then == "&&" or step.program == main.program)
        return stops(step) and (step.looks_like_tests or (step.may_run_tests and is_peer))

    later = [step for step in parsed.after if step.may_run_tests or (stops(main) and not step.is_trivial)]
    return bool(later) or any(map(may_have_failed, parsed.before))


def _other_failed_target(output: Path) -> str | None:
    """A target that make or Ninja could not build, such as a test program that does not compile."""
    for line in log_lines(output):
        found = _MAKE_ERROR.search(line) if "***" in line else _NINJA_ERROR.match(line)
        if found and "(ignored)" not in line and not _TEST_TARGET.match(found[1] or ""):
            return f"the target {found[1]}" if found[1] else "a rule of make"
    return None
