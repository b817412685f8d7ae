"""`bazel test`. The unit is the target; the cases in a failed target's output are nested in it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import msgspec

from stoker.results.model import Outcome, Report, Result, Way
from stoker.results.readers.base import Line, Output, Reader, beyond, cut_short, failure, way_in

_LABEL = r"@{0,2}[\w.~+-]*//[^\s:]*:\S+?"
_STATUSES = "PASSED|FLAKY|TIMEOUT|FAILED TO BUILD|FAILED|INCOMPLETE|REMOTE FAILURE|NO STATUS|SKIPPED|B\\w+ HALTED"
_SUMMARY = re.compile(rf"({_LABEL}) +(\((?:\d+/\d+ )?cached\) )?({_STATUSES})\b(.*)")
_EVENT = re.compile(rf"(FAIL|PASS|FAILED|FLAKY|TIMEOUT): ({_LABEL})(?: (.*))?$")
_OUTPUT = re.compile(rf"=+ Test output for ({_LABEL})(?: \(.*\))?:$")
_EASYBUILD_OUTPUT = re.compile(rf"== .* Test ({_LABEL}) failed with output")
_CASE = re.compile(r" {4}(PASSED|FAILED|ERROR) +(\S.*?)(?: \([\d.]+s\))?$")
_FOOTER = re.compile(r"Executed \d+ out of \d+ tests?: (.*)")
_OPENING = r"INFO: Analy[sz]ed (?:\d+ )?target"
_NO_TESTS = r"ERROR: (?:No test targets were found|Couldn't start the build. Unable to run tests)"
_UNFINISHED: dict[str, Outcome] = {"SKIPPED": "skipped", "NO STATUS": "not_run", "INCOMPLETE": "not_run"}
_WAYS: dict[str, Way] = {"TIMEOUT": "timeout", "FAILED TO BUILD": "build", "REMOTE FAILURE": "error"}


class _BazelTarget:
    def __init__(self) -> None:
        self.status = self.detail = ""
        self.cached = False
        self.lines: list[int] = []
        self.logs: set[str] = set()  # of the attempts that failed
        self.outputs: list[Output] = []
        self.listed: dict[str, Result] = {}  # the cases of --test_summary=detailed


class BazelReader(Reader):
    name = "bazel"
    start = "|".join(
        [_OPENING, _NO_TESTS, "WARNING: Streamed test output", rf"(?:FAIL|PASS|FAILED|FLAKY|TIMEOUT): {_LABEL}(?: |$)"]
        + [pattern.pattern for pattern in (_SUMMARY, _OUTPUT, _FOOTER, _EASYBUILD_OUTPUT)]
    )

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.targets: defaultdict[str, _BazelTarget] = defaultdict(_BazelTarget)
        self.current: _BazelTarget | None = None  # whose log paths are being listed
        self.output: Output | None = None
        self.output_end = ""
        self.stream: Output | None = None
        self.footer: str | None = None
        self.build_errors: list[Line] = []
        self.opened = self.testing = self.build_failed = self.build_ended = False

    def holds(self, line: str, runner: str) -> bool:
        if runner != self.name:
            return self.output is not None or (self.footer is None and bool(self.stream or self.targets))
        if re.match(_OPENING, line):
            return not (self.opened or self.footer)
        return self.footer is None or self.output is not None or line.startswith("== ")

    def feed(self, number: int, line: str) -> None:
        if self.output is not None:
            if not re.match(self.output_end, line):
                self.output.add(number, line)
                return
            self.output = None
        if found := _OUTPUT.match(line) or _EASYBUILD_OUTPUT.match(line):
            self.output, self.output_end = Output(), r"={80}$" if line[2] == "=" else r"== \d{4}-"
            self.targets[found[1]].outputs.append(self.output)
            if line[2] != "=":
                self._note(number, found[1], self.targets[found[1]].status or "FAILED")
        elif self.footer is None:
            self._progress(number, line)

    def _note(self, number: int, label: str, status: str) -> _BazelTarget:
        self.current = target = self.targets[label]
        target.status = status
        target.lines.append(number)
        return target

    def _progress(self, number: int, line: str) -> None:
        if found := _SUMMARY.match(line):
            target = self._note(number, found[1], found[3])
            target.cached, target.detail = found[2] == "(cached) ", found[4]
        elif found := _EVENT.match(line):
            target = self._note(number, found[2], {"FAIL": "FAILED", "PASS": "PASSED"}.get(found[1], found[1]))
            target.logs.update(re.findall(r"\(see (\S+\.log)\)", line))
            if self.stream is not None:
                target.outputs.append(self.stream)
                self.stream = Output()
        elif self.current and (found := re.match(r" +(\S+\.log)$", line)):
            self.current.logs.add(found[1])
        elif self.current and (found := _CASE.match(line)):
            case = Result(found[2], "passed") if found[1] == "PASSED" else failure(found[2], "assertion", [])
            self.current.listed[case.id] = case
        elif found := _FOOTER.match(line):
            self.footer = found[1]
        else:
            self._build(number, line)

    def _build(self, number: int, line: str) -> None:
        self.opened |= re.match(_OPENING, line) is not None
        self.testing |= " Testing //" in line or " test target" in line or "Unable to run tests" in line
        self.build_ended |= line.startswith("INFO: Build completed")
        if line.startswith("WARNING: Streamed test output"):
            self.stream = Output()
        elif "Build did NOT complete" in line or line.startswith("ERROR: build interrupted"):
            self.build_failed = True
        elif line.startswith("ERROR: ") and len(self.build_errors) < 1000:
            self.build_errors.append((number, line))
        elif self.stream is not None and not line.startswith(("INFO: ", "Use --")):
            self.stream.add(number, line)

    def _result(self, label: str, target: _BazelTarget) -> Result:
        timed = re.search(r" in (\d{1,9}\.\d{1,9})s", target.detail)
        time = float(timed[1]) if timed else None
        if target.status == "PASSED":
            return Result(label, "passed", time, cached=target.cached)
        if target.status in _UNFINISHED or target.status.endswith("HALTED") or not target.status:
            return Result(label, _UNFINISHED.get(target.status, "not_run"), attempts=0)
        inner = [self.read_nested(output.lines) for output in target.outputs]
        if not any(run.tests for run in inner):
            inner = [Report(self.name, True, tuple(target.listed.values()))]
        lines = [line for output in target.outputs for line in output.lines]
        if target.status == "FAILED TO BUILD":
            lines = [error for error in self.build_errors if label in error[1]] or self.build_errors[:1]
        way = _WAYS.get(target.status) or way_in("\n".join(line for _, line in lines[-20:]), "assertion")
        result = failure(label, way, lines, status_lines=target.lines[-1:], time=time, inner=inner)
        attempts, failed = _attempts(target)
        outcome: Outcome = "failed" if failed == attempts else "flaky"
        return msgspec.structs.replace(
            result, outcome=outcome, attempts=attempts, failed_attempts=failed, cached=target.cached
        )

    def finish(self) -> Report | None:
        if not (self.targets or self.testing or self.footer):
            return None
        tests = tuple(self._result(label, target) for label, target in self.targets.items())
        unnamed = self._unnamed(tests)
        unfinished = "not_run" in unnamed or any(test.outcome == "not_run" for test in tests)
        complete = self.footer is not None and not unfinished
        problems = cut_short("Bazel", complete)
        if self.build_failed and not any(test.way == "build" for test in tests):
            problems += ("Bazel's build failed outside any test",)
        return Report(self.name, complete, tests, unnamed, problems)

    def _unnamed(self, tests: tuple[Result, ...]) -> dict[Outcome, int]:
        totals: Counter[Outcome] = Counter()
        for count, word in re.findall(r"(\d{1,12}) (?:tests? |was |were )?(pass|fail|skipped)", self.footer or ""):
            totals["passed" if word == "pass" else "failed" if word == "fail" else "skipped"] += int(count)
        # The footer counts a target whose runs disagree as failed, and one that never ran as skipped.
        as_counted: dict[str, Outcome] = {"PASSED": "passed", "FLAKY": "passed"}
        counted = [
            Result(test.id, as_counted.get(self.targets[test.id].status, "failed") if test.attempts else "skipped")
            for test in tests
        ]
        unnamed = beyond(totals, counted)
        if "skipped" in unnamed and (self.build_failed or not self.build_ended):
            unnamed["not_run"] = unnamed.pop("skipped")
        return unnamed


def _attempts(target: _BazelTarget) -> tuple[int, int]:
    """(attempts, failed attempts). "In 2 out of 3" adds up shards, runs and attempts; only the log paths tell which."""
    logs = {log.rpartition("/testlogs/")[2] for log in target.logs}
    share = re.search(r"in (\d{1,9}) out of (\d{1,9})", target.detail)
    runs = [found for log in logs if (found := re.search(r"run_(\d{1,9})_of_(\d{1,9})/test\.log$", log))]
    shards = max((int(count) for log in logs for count in re.findall(r"shard_\d+_of_(\d{1,9})", log)), default=1)
    if runs and share and int(share[2]) >= int(runs[0][2]) * shards:
        failed = len({run[1] for run in runs})
        return max(failed, int(runs[0][2])), failed
    per_shard = Counter(re.sub(r"/?(?:test_attempts/.*|test\.log)$", "", log) for log in logs)
    failed = max(per_shard.values(), default=1)
    return (failed + 1 if target.status == "FLAKY" else failed), failed
