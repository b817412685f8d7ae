"""What `stoker port` wrote."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from stoker.authoring.port.written import WrittenRecipe


def porting_text(written: Sequence[WrittenRecipe], output: Path, easystack: Path | None) -> str:
    lines = [f"{each.diff}\n" for each in written]
    for each in written:
        lines.append(f"wrote {os.path.relpath(each.file)}{'' if each.requested else ', which the generation lacked'}")
        lines += [f"  {note}" for note in each.notes]
        for trial in each.patches:
            ending = {"already upstream": ", so it is left out", "fails": f": {trial.why}"}.get(trial.state, "")
            lines.append(f"  {trial.patch}: {trial.state}{ending}")
    if easystack:
        return "\n".join([*lines, f"wrote {easystack}; to build it, add {output} to your --recipes"])
    goal = [os.path.relpath(each.file) for each in written if each.requested]
    return "\n".join([*lines, f"Nothing was built. Next: stoker build {shlex.join(goal)}"])
