"""The files that a job left in the project without naming them, such as the objects beside a program.

make builds on those without opening them, so a later pass may rest on them where no trace shows it.
"""

import os
from pathlib import Path

from stoker.ci import patterns
from stoker.ci.model import Job
from stoker.ci.state.folder import file_name, state_dir
from stoker.system.atomic import replace_file
from stoker.system.files import names_in, read_if_there
from stoker.system.tracing.trace import Trace


def left_by_jobs(root: Path) -> set[str]:
    """Those of all jobs."""
    folder = state_dir(root) / "left"
    contents = (read_if_there(folder / name) or b"" for name in names_in(folder))
    return {os.fsdecode(path) for content in contents for path in content.split(b"\0") if path}


class Byproducts:
    def __init__(self, job: Job, root: Path) -> None:
        self._job = job
        self._start = os.fsencode(root) + b"/"
        self._file = state_dir(root) / "left" / file_name(job.name)
        self._earlier = {self._start + path for path in (read_if_there(self._file) or b"").split(b"\0") if path}

    def built_on(self, trace: Trace) -> list[str]:
        """Those of earlier runs that this one left alone, by their absolute paths."""
        return [os.fsdecode(path) for path in self._earlier if not trace.touched(path) and self._is_one(path)]

    def record(self, trace: Trace) -> None:
        written = (path.rstrip(b"/") for path in trace.written if path.startswith(self._start))
        if (paths := set(filter(self._is_one, self._earlier.union(written)))) != self._earlier:
            self._file.parent.mkdir(exist_ok=True)
            replace_file(self._file, b"\0".join(path.removeprefix(self._start) for path in paths))

    def _is_one(self, path: bytes) -> bool:
        name = os.fsdecode(path.removeprefix(self._start))
        is_for_good = set(patterns.BYPRODUCTS).isdisjoint(name.split("/")) and os.path.isfile(path)
        return is_for_good and not patterns.matches(self._job.products, name)
