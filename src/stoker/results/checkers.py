"""Find the reports of sanitizers and memory checkers. They fail a program with the status that a failed test gives."""

import re
from pathlib import Path

from stoker.results.model import Report
from stoker.results.reading import log_lines

_SANITIZER = re.compile(r"(?:ERROR|WARNING|SUMMARY): (\w+Sanitizer)\b(?! ignores| doesn't| failed to)(?!: unable to)")
_UNDEFINED = re.compile(r":\d+:\d+: runtime error: ")
_VALGRIND = re.compile(
    r"==\d+== (?:ERROR SUMMARY: [1-9]|(?:Invalid|Mismatched) (?:read|write|free)|Conditional jump|Use of uninit"
    r"|Syscall param|Possible data race|Source and destination overlap|[1-9].* are definitely lost)"
)
_OTHERS = re.compile(r"^========= ERROR SUMMARY: [1-9]|MemCheck: .* Defects: [1-9]")  # NVIDIA's, and under CTest
# These runners show a test's output only if asked to.
_OWN_LOGS = {"ctest": "Testing/Temporary/LastTest.log", "meson": "meson-logs/testlog.txt"}


def complaining_checker(output: Path, report: Report) -> str | None:
    """The name of the first tool that reported an error in this run."""
    logs = [output]
    if report.directory and report.runner in _OWN_LOGS:
        logs += filter(Path.is_file, [Path(report.directory, _OWN_LOGS[report.runner])])
    return next(filter(None, (_checker(line) for log in logs for line in log_lines(log))), None)


def _checker(line: str) -> str | None:
    if "Sanitizer" in line and (found := _SANITIZER.search(line)):
        return found[1]
    if "runtime error" in line and _UNDEFINED.search(line):
        return "UndefinedBehaviorSanitizer"
    if "== " in line and _VALGRIND.search(line):
        return "Valgrind"
    return "a memory checker" if ("SUMMARY" in line or "Defects" in line) and _OTHERS.search(line) else None
