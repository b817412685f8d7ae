"""What becomes of a hook's doings outside its build."""

import ast
import os
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

from stoker.builders.context import BuildContext
from stoker.hooks.reading import lines_that_discard
from stoker.hooks.spying import Doings


def unkeyed(doings: Doings, context: BuildContext, keyed: Callable[[], set[Path]]) -> str:
    """The first thing that it learnt of the machine and the key lacks."""
    facts = [*doings.asked.items()]
    facts += [(line, "a command's answer") for line in doings.commands if line[1] not in _blind(line[0])]
    own = [context.build_dir, context.scratch_dir, context.install_dir, Path(context.spec.recipe.path)]
    own += [*(each.root for each in context.loaded.values() if not each.is_host), *context.files.values()]
    own += [context.settings.modules_dir, Path(context.env.get("TMPDIR", "/dev/null")), Path("/dev/null")]
    real_own = [each.resolve() for each in own]
    notes = [Path(each).resolve() for each in doings.written]  # its own, with the folders on the way to them
    for name, line in doings.read.items():
        path = Path(name).resolve()
        is_inside = any(map(path.is_relative_to, real_own)) or any(map(Path(name).is_relative_to, own))
        if not (is_inside or any(each.is_relative_to(path) for each in [*notes, *keyed()])):
            facts.append((line, name))
    return next((f"{file}:{number}: {what}" for (file, number), what in facts), "")


@cache
def _blind(file: str) -> set[int]:
    with warnings.catch_warnings(action="ignore"):
        return lines_that_discard(ast.parse(Path(file).read_bytes()))


def lend_dot_files(written: set[str], sites_home: str | None, builds_home: str | None) -> None:
    """A hook that writes ~/.R/Makevars means it for the build, which has a home of its own."""
    if not (sites_home and builds_home) or sites_home == builds_home:
        return
    for path in (each for each in written if each.startswith(os.path.join(sites_home, "."))):
        link = Path(builds_home, os.path.relpath(path, sites_home))
        if os.path.isfile(path) and not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        elif link.is_symlink() and not link.exists():
            link.unlink()
