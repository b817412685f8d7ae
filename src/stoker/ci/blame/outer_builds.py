"""Build folders outside the checkout, as in `cmake -B ../build`.

Another commit's objects there would be newer than the user's sources, so the user's next build would keep them.
"""

import os
import re
from collections import ChainMap
from pathlib import Path
from string import Template

from stoker.ci.model import Pipeline

_SIGNS = ("CMakeCache.txt", "build.ninja", "config.status", ".rustc_info.json", "*.o")
_PATH = re.compile(r"(?<![\w.~/])(?:-[A-Za-z])?((?:\.\.|~)?/[^\s;&|<>()'\"`=:,]+)")


def outer_build_folders(pipeline: Pipeline, top: Path, spared: Path) -> list[Path]:
    """Those that the scripts name, or cargo's variable. None holds `top`, `spared` or the home folder."""
    named: set[str] = set()
    for job in pipeline.jobs.values():
        variables = ChainMap(dict(job.env), {"PIPELINE_DIR": str(pipeline.root), "PWD": str(pipeline.root)}, os.environ)
        script = f"{job.run} $CARGO_TARGET_DIR".replace('"', "")
        named.update(_PATH.findall(Template(script).safe_substitute(variables)))
    folders = {Path(os.path.realpath(pipeline.root / os.path.expanduser(name))) for name in named}
    return sorted(
        folder
        for folder in folders
        if not (folder.is_relative_to(top) or any(each.is_relative_to(folder) for each in (top, spared, Path.home())))
        and os.access(folder, os.R_OK | os.W_OK)
        and any(next(folder.glob(sign), None) for sign in _SIGNS)
    )
