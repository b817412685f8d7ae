"""Actions in words, the same in a log and in a dry run."""

import shlex
from collections.abc import Iterator
from functools import singledispatch

from stoker import actions


def assignments(values: dict[str, str]) -> str:
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())


@singledispatch
def describe(action: actions.Action) -> Iterator[str]:
    """Questions about files have nothing to show."""
    yield from ()


@describe.register
def _(action: actions.Run) -> Iterator[str]:
    if action.network:
        yield "# with the network"
    if action.cwd:
        yield f"# in {action.cwd}"
    if action.env:
        yield f"# with {assignments(action.env)}"
    if action.pool:
        yield "# with jobs from the pool" + (f", {action.max_cores} at most" if action.max_cores else "")
    yield f"$ {action.command}"


@describe.register
def _(action: actions.RunTogether) -> Iterator[str]:
    for run in action.runs:
        yield from describe(run)


@describe.register
def _(action: actions.Probe) -> Iterator[str]:
    first, *rest = action.command.splitlines() or [""]
    yield f"# ask: {first}{' ...' if rest else ''}"


@describe.register
def _(action: actions.Unpack) -> Iterator[str]:
    command = action.command or action.source.extract_cmd
    how = f" with `{command}`" if command else ""
    yield f"unpack {action.source.filename} into {action.into}{how} {action.options}".rstrip()


@describe.register
def _(action: actions.ApplyPatch) -> Iterator[str]:
    yield f"apply {action.patch.file.filename} in {action.folder}"


@describe.register
def _(action: actions.Copy | actions.Move) -> Iterator[str]:
    yield f"{type(action).__name__.lower()} {action.source} to {action.target}"


@describe.register
def _(action: actions.Remove) -> Iterator[str]:
    yield f"remove {action.path}"


@describe.register
def _(action: actions.MakeDir) -> Iterator[str]:
    yield f"mkdir {action.path}"


@describe.register
def _(action: actions.Link) -> Iterator[str]:
    yield f"link {action.path} -> {action.to}"


@describe.register
def _(action: actions.Write) -> Iterator[str]:
    yield f"{'append to' if action.append else 'write'} {action.path}"
    if not action.quiet:
        yield from (f"  | {line}" for line in action.text.splitlines())


@describe.register
def _(action: actions.FixShebangs) -> Iterator[str]:
    yield f"start the {action.language} scripts of {action.root / action.pattern} with {action.env}"


@describe.register
def _(action: actions.Substitute) -> Iterator[str]:
    yield f"edit {action.path}"
    yield from (f"  {pattern!r} -> {replacement!r}" for pattern, replacement in action.replacements)


@describe.register
def _(action: actions.AddMode) -> Iterator[str]:
    yield f"chmod {'-R ' if action.recursive else ''}+{action.bits:o} {action.path}"


@describe.register
def _(action: actions.SetEnv) -> Iterator[str]:
    for name, value in action.values.items():
        yield f"unset {name}" if value is None else f"export {assignments({name: value})}"


@describe.register
def _(action: actions.ChangeDir) -> Iterator[str]:
    yield f"cd {action.path}"


@describe.register
def _(action: actions.UseModule | actions.AddModule) -> Iterator[str]:
    yield f"module load {action.module.name}"


@describe.register
def _(action: actions.Require) -> Iterator[str]:
    yield from (f"expect file {' or '.join(group)}" for group in action.files)
    yield from (f"expect folder {' or '.join(group)}" for group in action.dirs)


@describe.register
def _(action: actions.Note) -> Iterator[str]:
    yield f"== {'warning: ' if action.warning else ''}{action.text}"


@describe.register
def _(action: actions.CallHook) -> Iterator[str]:
    yield f"# call the site's {action.name} for {action.part}, which may change what follows"
