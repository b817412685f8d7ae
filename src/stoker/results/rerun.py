"""The command that runs only the failed tests again, without rebuilding."""

import re
from collections.abc import Collection, Sequence
from shlex import quote

from stoker.results.model import Report, Result
from stoker.results.shell import RunnerCommand, is_assignment, parse_command, unquote

MAX_RERUN = 200  # more failures than this are no accident, and their names would overflow CTest's regular expressions
Words = Sequence[str]

# A word after an option that is in neither set stays: at worst it is a path, and more tests run again.
_PYTEST_FLAGS = re.compile(
    r"-[vqsxl]+$|-[kmnprWoc].+|--[\w-]+=|--(?:verbose|quiet|exitfirst|showlocals|no-header|full-trace|runxfail|forked"
    r"|strict\S*|disable-\S*warnings|doctest-modules|continue-on-collection-errors|cache-clear|no-cov|[lf]f|last-failed|failed-first|sw|stepwise)$|--$"
)
_PYTEST_DROPPED = ("--junitxml", "--junit-xml", "--maxfail", "--cov-fail-under")
_FAILED_FIRST = re.compile(r"--ff\b|--failed-first")  # the order of a second run would spare a polluted test
_GTEST_SHARDS = ("GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX")
_BAZEL_VALUES = ("--run_under", "--test_arg", "--test_env", "--platforms", "--test_filter", "--action_env")
_UNCACHED = "--nocache_test_results"
_MESON_VALUES = re.compile(r"-[Cjt]$|--(?:num-processes|timeout-multiplier|setup|wrapper|test-args|logbase)$")
_PROVE_VALUES = re.compile(r"-[IMPaej]$|--(?:exec|ext|jobs|harness|formatter|source|archive|state|rc|rules)$")
_SCRIPT = re.compile(r"(?:ba|da|z)?sh|python[\d.]*|perl|g?make|ninja|cmake|tox|.*\.(?:sh|py|pl)")


def is_worth_repeating(command: str, report: Report, failed: Sequence[Result], template: str = "") -> bool:
    """Where the failed tests can't run alone first, each real failure would cost the time of the suite again."""
    if not 0 < len(failed) <= MAX_RERUN:
        return False
    if template:
        return not any(test.way in ("build", "collection") for test in failed)
    parsed = parse_command(command)
    if parsed is None or report.passed_alone:
        return {test.id for test in failed} <= set(report.passed_alone)
    # In `./test_a && ./test_b` the programs are known, but not which of them holds a test.
    has_several = len(parsed.testing_steps) > 1 and not _FAILED_FIRST.search(command)
    return has_several or rerun_command(command, report, failed) is not None


def rerun_command(command: str, report: Report, failed: Sequence[Result], template: str = "") -> str | None:
    """None where that cannot be done safely. A `template` is a script that takes the tests as its arguments."""
    ids = [report.console_ids.get(test.id, test.id) for test in failed]
    if template and failed:
        names = dict.fromkeys(re.sub(r" #\d+$", "", test).replace("\0", "") for test in ids)
        return f"set -- {' '.join(map(quote, names))}\n{template}"
    parsed = parse_command(command)
    if parsed is None or parsed.is_ambiguous or not failed:
        return None
    if any(test.way in ("build", "collection") or re.search(r" #\d+$", test.id) for test in failed):
        return None
    words = _rerun_words(parsed, report, ids)
    return None if words is None else parsed.with_words(*words)


def whole_rerun_command(command: str) -> str:
    """Bazel would only replay its cache, with the pass of the tests that ran alone."""
    parsed = parse_command(command)
    if parsed is None or _UNCACHED in command:
        return command
    text = parsed.text
    for step in reversed(parsed.testing_steps):
        if (launcher := step.launcher()) and launcher[0] == "bazel":
            end = step.start
            for word in step.words[: launcher[1] + 1]:
                end = text.index(word, end) + len(word)
            text = f"{text[:end]} {_UNCACHED}{text[end:]}"
    return text


def keep_going_command(command: str) -> str | None:
    """`make check` stops at the first folder with a failure. This is the same command with -k."""
    parsed = parse_command(command)
    launcher = parsed.main.launcher() if parsed else None
    if parsed is None or launcher is None or launcher[0] != "make":
        return None
    return parsed.with_words(*parsed.main.words, "-k")


def _rerun_words(command: RunnerCommand, report: Report, names: list[str]) -> Words | None:
    words = command.main.words
    launcher = command.main.launcher()
    if launcher is None and report.runner in ("cargo", "go", "prove"):
        is_called = report.runner == command.main.program and (report.runner == "prove" or "test" in words)
        return {"cargo": _cargo, "go": _go, "prove": _prove}[report.runner](words, names) if is_called else None
    if launcher is None:
        is_binary = command.main.may_run_tests and not any(_SCRIPT.fullmatch(unquote(w).split("/")[-1]) for w in words)
        return _gtest(words, names) if is_binary and report.runner == "gtest" else None
    tool, index = launcher
    if tool in ("make", "ninja", "cmake"):
        return _under_build_tool(words[:index], words[index + 1 :], report, names)
    if tool != report.runner:
        return None
    arguments = {"pytest": _pytest, "unittest": _unittest, "ctest": _ctest, "bazel": _bazel, "meson": _meson}[tool]
    rest = arguments(words[index + 1 :], names)
    return None if rest is None else [*words[: index + 1], *rest]


def _without(words: Words, options: Collection[str]) -> list[str]:
    """Drop options that take one value, written as `--option value` or `--option=value`."""
    kept, skip = [], False
    for word in words:
        if not skip and unquote(word).partition("=")[0] not in options:
            kept.append(word)
        skip = not skip and word in options
    return kept


def _under_build_tool(prefix: Words, arguments: Words, report: Report, names: list[str]) -> Words | None:
    """A `test` target that calls CTest or Meson. What any other recipe in a makefile does is not known."""
    if report.directory is None:
        return None
    variables = [word for word in arguments if is_assignment(word) and not word.startswith("ARGS=")]
    start = ["cd", quote(report.directory), "&&", *prefix, *(["env", *variables] if variables else [])]
    if report.runner == "meson":
        return [*start, "meson", "test", *_meson([], names)]
    given = [word.removeprefix("ARGS=") for word in (*prefix, *arguments) if word.startswith("ARGS=")]
    inner = parse_command(f"ctest {unquote(given[-1]) if given else ''}")
    return [*start, "ctest", *_ctest(inner.main.words[1:], names)] if inner and report.runner == "ctest" else None


def _gtest(words: Words, names: list[str]) -> Words | None:
    if any(name.endswith(".SetUpTestSuite") for name in names):
        return None
    dropped = ("--gtest_filter", "--gtest_output", *_GTEST_SHARDS)  # or else the tests fall to another shard
    kept = [word for word in words if not unquote(word).startswith(dropped)]
    return ["unset", *_GTEST_SHARDS, "&&", *kept, quote("--gtest_filter=" + ":".join(names)), "--gtest_brief=0"]


def _cargo(words: Words, names: list[str]) -> Words:
    """rustdoc splits its arguments at spaces, so an example of the documentation goes by its item."""
    filters = [found[1] if (found := re.search(r" - (\S+) \(line \d+\)$", name)) else name for name in names]
    end = words.index("--") if "--" in words else len(words)
    goes_on = [] if "--no-fail-fast" in words else ["--no-fail-fast"]
    exact = ["--exact"] if filters == names and "--exact" not in words else []
    return [*words[:end], *goes_on, "--", *words[end + 1 :], *exact, *map(quote, filters)]


def _go(words: Words, names: list[str]) -> Words:
    """Of two options that are the same, the last counts."""
    functions = sorted({name.rpartition(".")[2] for name in names})
    end = words.index("-args") if "-args" in words else len(words)
    return [*words[:end], "-v", "-count=1", quote(f"-run=^({'|'.join(functions)})$"), *words[end:]]


def _prove(words: Words, names: list[str]) -> Words | None:
    if "::" in words or any(name.startswith("-") for name in names):
        return None
    start = next(index for index, word in enumerate(words) if not is_assignment(word)) + 1
    options = [
        word
        for previous, word in zip(words[start - 1 :], words[start:], strict=False)
        if word.startswith("-") or _PROVE_VALUES.match(previous)
    ]
    return [*words[:start], *options, *map(quote, names)]


def _pytest(arguments: Words, names: list[str]) -> Words | None:
    if not all("::" in name and not name.startswith("-") for name in names):
        return None
    kept = [word for word in _without(arguments, _PYTEST_DROPPED) if word not in ("-x", "--exitfirst", "--")]
    naming = ["--verbosity=1", "-rfEp"]
    if "--pyargs" in kept or any(name.startswith("::") for name in names):
        # The ids of an installed package are no paths from here, so select by name.
        functions = sorted({name.partition("[")[0].rpartition("::")[2] for name in names})
        return [*kept, *naming, "-k", quote(" or ".join(functions))]
    options = [
        word
        for previous, word in zip(["", *kept], kept, strict=False)
        if word.startswith(("-", "$")) or (previous.startswith("-") and not _PYTEST_FLAGS.match(previous))
    ]
    return [*options, *naming, *map(quote, names)]


def _unittest(arguments: Words, names: list[str]) -> Words | None:
    if any(re.search(r"\.(?:setUp|tearDown)(?:Class|Module)$", name) for name in names):
        return None
    return [*_without(arguments, ["-k"]), "-v", *(word for name in names for word in ("-k", quote(f"*{name}")))]


def _ctest(arguments: Words, names: list[str]) -> Words:
    kept = _without(arguments, ("-R", "--tests-regex", "-I", "--tests-information", "--output-junit"))
    escaped = (re.sub(r"[][\\^$.|?*+()]", r"\\\g<0>", name) for name in names)
    return [*kept, "--output-on-failure", "-R", quote(f"^({'|'.join(escaped)})$")]


def _bazel(arguments: Words, names: list[str]) -> Words:
    given = _without(arguments[: arguments.index("--")] if "--" in arguments else arguments, ["--target_pattern_file"])
    options = [
        word
        for previous, word in zip(["", *given], given, strict=False)
        if word.startswith("-") or previous in _BAZEL_VALUES or not re.search(r"^//|^@|:|\.\.\.$", unquote(word))
    ]
    return [*options, "--test_summary=short", "--test_output=errors", "--", *map(quote, names)]


def _meson(arguments: Words, names: list[str]) -> Words:
    given = [
        word
        for word in _without(arguments, ("--suite", "--repeat", "--maxfail", "--slice"))
        if word not in ("-q", "--quiet")
    ]
    options = [
        word
        for previous, word in zip(["", *given], given, strict=False)
        if word.startswith("-") or _MESON_VALUES.match(previous) or previous == "--no-suite"
    ]
    # Meson prints "project:suite / name", or in newer versions "suite - project:name", and selects by "project:name".
    old, new = r"^([^\s:]+)(?::\S+)? / ", r"^\S+ - (?=[^\s:]+:)"
    selected = (re.sub(old, r"\1:", name) if re.match(old, name) else re.sub(new, "", name) for name in names)
    return [*options, "--no-rebuild", "--print-errorlogs", "--logbase=rerun", "--", *map(quote, selected)]
