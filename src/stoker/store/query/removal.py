"""Decide what may be removed, and in which order."""

import os
from collections.abc import Sequence
from pathlib import Path

from stoker.errors import StokerError
from stoker.store.links.elf import read_elf
from stoker.store.links.loader import Loader
from stoker.store.query.survey import Survey
from stoker.system.files import walk


def removal_order(survey: Survey, named: Sequence[str], *, with_dependents: bool, force: bool) -> list[str]:
    """Dependents come first, so that an interrupted removal leaves no module without its dependencies."""
    order: list[str] = []
    obstacles: list[str] = []
    seen: set[str] = set()

    def visit(module: str) -> None:
        seen.add(module)
        for user, reason in _dependents(survey, module):
            if user in named or (with_dependents and survey.member(user).made_by == "stoker"):
                if user not in seen:
                    visit(user)
            else:
                note = " (not made by stoker, so it goes only if you name it)" if with_dependents else ""
                obstacles.append(f"{user} {reason}{note}")
        order.append(module)

    for module in named:
        if module not in seen:
            visit(module)
    if obstacles and not force:
        listing = "".join(f"\n  {obstacle}" for obstacle in sorted(obstacles))
        hint = "name those too" + ("" if with_dependents else ", or add --dependents")
        raise StokerError(f"nothing was removed, as other modules depend on it:{listing}", hint=hint)
    return order


def _dependents(survey: Survey, module: str) -> list[tuple[str, str]]:
    found = []
    for link in survey.users(module):
        if link.reason != "built with":
            found.append((link.user, f"{'loads' if link.reason == 'loads' else 'is an alias of'} {link.used}"))
        elif file := _file_that_needs(survey.store.install_dir(link.user), survey.store.install_dir(module)):
            found.append((link.user, f"was built with {link.used}, and its {file} still uses it"))
    return found


def _file_that_needs(install: Path, dependency: Path) -> str | None:
    """A build dependency may go, unless a link, a script's first line or a needed library leads into it."""
    loader, inside = Loader({}), f"{os.path.realpath(dependency)}/"
    for relative, entry in walk(install) if install.is_dir() else ():
        targets: list[str | None] = []
        if entry.is_symlink():
            targets = [os.path.join(os.path.dirname(entry.path), os.readlink(entry.path))]
        elif entry.is_file() and (elf := read_elf(entry.path)):
            search_path = loader.search_path(elf, entry.path)
            targets = [loader.find(library.value, search_path) for library in elf.needed]
        elif entry.is_file() and os.access(entry.path, os.R_OK | os.X_OK):
            with open(entry.path, "rb") as script:
                line = script.readline(256).partition(b"\0")[0]
            targets = [os.fsdecode(word) for word in line[2:].split()[:1] if line.startswith(b"#!")]
        if any(target and f"{os.path.realpath(os.path.dirname(target))}/".startswith(inside) for target in targets):
            return relative
    return None
