"""Open a shell in a recipe's build folder, with the environment of its build.

After a failed build it opens where the failed command ran. Otherwise the dependencies are built,
and the sources unpacked and patched. `stoker build --resume` then goes on with what you changed.

examples:
  stoker shell ./my-1.0.eb
  stoker shell ./my-1.0.eb -- make V=1
"""

import argparse
import sys

from msgspec.structs import replace

from stoker.api import building
from stoker.api.planning import plan_for
from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
from stoker.phases import Phase

TAKES_COMMAND = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] RECIPE [-- COMMAND...]"
    parser.add_argument("name", metavar="RECIPE", help="a recipe's path or file name")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build")


def run(arguments: argparse.Namespace) -> int:
    from stoker.install.shell import open_shell
    from stoker.install.workspace import Workspace

    settings = replace(read_settings(arguments), rebuild=True, backend="local", caches=())
    plan = plan_for([arguments.name], settings)
    spec = next(spec for spec in plan.steps if spec.requested)
    workspace = Workspace(settings, spec.module)
    if workspace.scene() is None:
        if spec.support.kind != "native":
            raise InputError(f"stoker does not build {spec.module} itself: {spec.support.reason}")
        _, status = building.carry_out(plan, settings, sys.stderr, stop_before=Phase.CONFIGURE)
        if status:
            return status
    scene = workspace.scene()
    if scene is None:
        raise InputError(f"{spec.module} has nothing to configure or compile, so it has no build folder")
    say(f"{spec.module} stopped in {scene.phase}" + (f", at:\n  {scene.command}" if scene.command else ""))
    return open_shell(spec.module, scene, settings, arguments.command, say)


def say(text: str) -> None:
    print(text, file=sys.stderr)
