"""A shell in a recipe's build folder."""

import sys
from collections.abc import Sequence

from msgspec.structs import replace

from stoker.api.building import build
from stoker.api.goal import Goal
from stoker.api.selecting import select
from stoker.errors import InputError
from stoker.install.shell import open_shell
from stoker.install.workspace import Workspace
from stoker.phases import Phase
from stoker.report.console import remark
from stoker.settings import Settings


def shell(name: str, command: Sequence[str], settings: Settings) -> int:
    """Where the last build stopped, or else just before `configure`. Gives the shell's exit status."""
    settings = replace(settings, rebuild=True, backend="local", caches=())
    selection = select([name], settings)
    spec = next(spec for spec in selection.plan(settings).steps if spec.requested)
    workspace = Workspace(settings, spec.module)
    if workspace.scene() is None:
        if spec.support.kind != "native":
            raise InputError(f"stoker does not build {spec.module} itself: {spec.support.reason}")
        if status := build(selection, settings, sys.stderr, Goal(stop_before=Phase.CONFIGURE)).status:
            return status
    scene = workspace.scene()
    if scene is None:
        raise InputError(f"{spec.module} has nothing to configure or compile, so it has no build folder")
    remark(f"{spec.module} stopped in {scene.phase}" + (f", at:\n  {scene.command}" if scene.command else ""))
    return open_shell(spec.module, scene, settings, list(command), remark)
