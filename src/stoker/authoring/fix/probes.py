"""What a configure step last looked for in vain. Its error message is the author's own, and may name nothing."""

import re

from msgspec.structs import replace

from stoker.diagnose.model import Finding, SubjectType

LINES_READ = 25
PROBES: tuple[tuple[SubjectType, str], ...] = (
    ("library", r"^checking for \S+ in -l(\S+)\.\.\. no$"),
    ("header", r"^checking for (\S+\.h\w*)\.\.\. no$"),
    ("package", r"^checking for ([\w+-]+)(?: [<>=]+ \S+)?\.\.\. (?:no|not found)$"),
    ("package", r"(?:No package|Package) '([^']+)'(?:, required by .*, not)? found"),
    ("package", r"Could NOT find (\w+)"),
    ("package", r'configuration file for package "([^"]+)"'),
    ("package", r"^(\w+?)_(?:LIB(?:RARY|RARIES|S)?|INCLUDE_DIRS?)(?: \(ADVANCED\))?$"),  # CMake's list of NOTFOUND
)


def last_probe(finding: Finding, output: str) -> Finding | None:
    """A guess, which is good enough for a trial and not for an explanation."""
    lines = output.splitlines()
    end = next((at for at, line in enumerate(lines) if line.startswith("configure: error")), None)
    for line in reversed(lines[-LINES_READ:] if end is None else lines[max(0, end - 2) : end]):
        for subject_type, pattern in PROBES:
            if found := re.search(pattern, line.rstrip()):
                return replace(finding, kind="missing-dependency", subject=found[1], subject_type=subject_type)
    return None
