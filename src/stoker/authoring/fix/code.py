"""What the package's own code tells about a failure."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from stoker.authoring.fix.model import Setback
from stoker.diagnose.model import Finding
from stoker.system.text import decode

MOST_FILES = 5000


def files_of(setback: Setback) -> Iterator[Path]:
    found = setback.source_dir.rglob("*.*") if setback.source_dir else ()
    return filter(Path.is_file, islice(found, MOST_FILES))


def is_inline(symbol: str, setback: Setback) -> bool:
    """Since C99, a function that is only `inline` has no symbol."""
    definition = re.compile(rf"(?m)^[ \t]*_*inline_*\b[\w\s*]*\b{re.escape(symbol)}\s*\(")
    files = (file for file in files_of(setback) if file.suffix in (".c", ".h"))
    return any(definition.search(decode(file.read_bytes())) for file in files)


def words_around(finding: Finding, setback: Setback) -> set[str]:
    """Those of the error, and of the headers that the failed file includes. One may be a dependency's name."""
    told = "\n".join(line.text for line in finding.evidence)
    names = set(re.findall(r"([\w.+-]+):\d+:", told))
    texts = (decode(file.read_bytes()) for file in files_of(setback) if file.name in names)
    headers = [name for text in texts for name in re.findall(r"(?m)^\s*#\s*include\s*[<\"]([^>\"]+)", text)]
    return set(re.findall(r"[a-z0-9]+", " ".join([told, *headers]).lower()))
