"""Checking that an install works, with its module loaded."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from stoker.actions import Actions, Asking, ChangeDir, MakeDir, Note, Remove, Require, Run, RunTogether, UseModule
from stoker.builders.base import Alternatives, Builder, SanityPaths
from stoker.builders.helpers import as_list
from stoker.lifecycle.linked_libraries import check_linked_libraries
from stoker.lifecycle.site_checks import site_checks
from stoker.modules.model import Module

_DEFAULT_PATHS: SanityPaths = ([], ["bin", ("lib", "lib64")])


def check(package: Builder, module: Module, *, has_build: bool) -> Actions:
    """Commands run in an empty folder, so that they can only find what the module offers.

    They run in the order written, as any of them may leave something for the next.
    """
    folder = package.context.scratch_dir / "sanity"
    yield UseModule(module)
    yield MakeDir(folder)
    yield ChangeDir(folder)
    builders = [package, *_checked_components(package), *package.extensions]
    for builder in builders:
        files, folders = _paths(builder)
        if files or folders:
            yield Require(builder.install_dir, _groups(files), _groups(folders))
    if loads := (yield from package.extension_checks()):
        yield RunTogether(tuple(loads))
    yield from check_linked_libraries(package)
    for builder in builders:
        runs = [builder.run(command) for command in _commands(builder)]
        if not has_build:
            runs = yield from _without_build_folder(runs, str(package.context.build_dir))
        for run in runs:  # noqa: UP028 (a list can not take the answers)
            yield run
    for builder in builders:
        yield from builder.sanity()
    yield from site_checks(package)
    yield ChangeDir(package.context.scratch_dir)
    yield Remove(folder)


def _without_build_folder(runs: list[Run], folder: str) -> Asking[list[Run]]:
    """Stops at the first command that needs it, as later ones may use what that one makes."""
    for position, run in enumerate(runs):
        if folder in run.command:
            yield Note(f"{len(runs) - position} of the sanity commands need the build folder, and were not run", True)
            return runs[:position]
    return runs


def _checked_components(package: Builder) -> list[Builder]:
    chosen = package.part.parameters.get("sanity_check_components") or ()
    everyone = package.part.parameters.get("sanity_check_all_components")
    return [component for component in package.components if everyone or component.name in chosen]


def _paths(builder: Builder) -> SanityPaths:
    own = _own_paths(builder)
    if not (written := builder.option("sanity_check_paths")):
        return own or (([], []) if builder.is_extension else _DEFAULT_PATHS)
    files, folders = own if own and builder.option("enhance_sanity_check") else ([], [])
    return [*files, *_here(builder, written.get("files", ()))], [*folders, *_here(builder, written.get("dirs", ()))]


def _own_paths(builder: Builder) -> SanityPaths | None:
    own: Any = builder.sanity_paths()
    if own and not (isinstance(own, list | tuple) and len(own) == 2 and not any(isinstance(e, str) for e in own)):
        wanted = "a list of files and a list of folders"
        raise builder.error(f"sanity_paths of {type(builder).__name__} must return {wanted}, not {own!r:.80}")
    return own or None


def _here(builder: Builder, entries: Iterable[Any]) -> Iterator[Alternatives]:
    """An entry may differ by architecture, as in {'arch=x86_64': 'lib/a.so', 'arch=*': None}."""
    key = f"arch={builder.part.templates['arch']}"
    for entry in entries:
        if not isinstance(entry, dict):
            yield entry
        elif not entry.keys() & {key, "arch=*"}:
            raise builder.error(f"{entry!r} has no path for {key}", "sanity_check_paths", f"add {key!r} or 'arch=*'")
        elif chosen := entry.get(key, entry.get("arch=*")):
            yield chosen


def _groups(entries: Iterable[Alternatives]) -> tuple[tuple[str, ...], ...]:
    """Each entry as the names of which one must exist. A library may be in lib or in lib64."""
    groups = []
    for entry in entries:
        names = [str(entry)] if isinstance(entry, str | os.PathLike) else list(map(str, entry))
        twins = [re.sub(r"^lib(64)?(?=/|$)", lambda lib: "lib" if lib[1] else "lib64", name) for name in names]
        groups.append(tuple(dict.fromkeys(names + twins)))
    return tuple(groups)


def _commands(builder: Builder) -> list[str]:
    written = [_command(builder, entry) for entry in builder.option("sanity_check_commands")]
    own = builder.sanity_commands() if not written or builder.option("enhance_sanity_check") else []
    own = [own] if isinstance(own, str) else own
    return [*(command for command in own if command not in written), *written]


def _command(builder: Builder, entry: Any) -> str:
    """A pair is a program and its options, which default to the package's name and -h."""
    if isinstance(entry, str):
        return entry
    program, options = [*as_list(entry), None, None][:2]
    return f"{program if isinstance(program, str) else builder.name.lower()} {'-h' if options is None else options}"


def run_test_scripts(package: Builder) -> Actions:
    """The scripts of `tests` are in the install, or were fetched like sources."""
    fetched = {source.filename: path for source, path in package.context.files.items()}
    for script in package.option("tests"):
        path = script if os.path.isabs(script) else fetched.get(script, script)
        yield package.run(shlex.quote(str(path)), tests=True)
