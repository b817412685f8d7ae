"""Carry out actions for real."""

from collections.abc import Callable
from functools import singledispatchmethod
from pathlib import Path
from typing import Any

from stoker import actions
from stoker.actions import Action, Completed
from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.execute import files
from stoker.execute.commands import Commands
from stoker.execute.describe import describe
from stoker.execute.parallel import with_numbers


class Executor:
    def __init__(
        self, context: BuildContext, commands: Commands, run_tests: Callable[[actions.Run], Completed]
    ) -> None:
        self.context = context
        self.commands = commands
        self.run_tests = run_tests
        self.state = commands.state
        self.log = commands.log

    def perform(self, action: Action) -> Any:
        if not isinstance(action, actions.Run | actions.RunTogether):
            for line in describe(action):
                self.log.line(line)
        return self._do(action)

    def _at(self, path: Path) -> Path:
        return self.state.cwd / path

    def _for_files(self, text: str) -> str:
        """No share can be held for a number in a file, so it stands for the whole pool there."""
        return with_numbers(text, self.context.settings.jobs, self.context.settings)

    def _shell(self, command: str, cwd: Path) -> None:
        self.commands.run(actions.Run(command, cwd))

    @singledispatchmethod
    def _do(self, action: Action) -> Any:
        self.state.follow(action)

    @_do.register
    def _(self, action: actions.Run) -> Completed:
        return self.run_tests(action) if action.tests else self.commands.run(action)

    @_do.register
    def _(self, action: actions.RunTogether) -> list[Completed]:
        return self.commands.run_together(action.runs)

    @_do.register
    def _(self, action: actions.CallHook) -> Any:
        return action.call.run(self.state.cwd, self.log.line)

    @_do.register
    def _(self, action: actions.Probe) -> str | None:
        return self.commands.probe(action)

    @_do.register
    def _(self, action: actions.Find) -> list[Path]:
        return files.find(action, self._at(action.root or Path()))

    @_do.register
    def _(self, action: actions.Read) -> str | None:
        return files.read(self._at(action.path))

    @_do.register
    def _(self, action: actions.Unpack) -> Path:
        from stoker.sources.unpack import unpack

        source, into = action.source, self._at(action.into)
        into.mkdir(parents=True, exist_ok=True)
        archive = self.context.files[source]
        return unpack(
            archive, into, extract_cmd=action.command or source.extract_cmd, options=action.options, run=self._shell
        )

    @_do.register
    def _(self, action: actions.ApplyPatch) -> None:
        from stoker.sources.patch import apply_patch

        apply_patch(action.patch, self.context.files[action.patch.file], self._at(action.folder), self._shell)

    @_do.register
    def _(self, action: actions.Copy) -> None:
        files.copy(self._at(action.source), self._at(action.target), keep_links=action.keep_links)

    @_do.register
    def _(self, action: actions.Move) -> None:
        files.move(self._at(action.source), self._at(action.target))

    @_do.register
    def _(self, action: actions.Remove) -> None:
        path = self._at(action.path)
        for doomed in list(path.iterdir()) if path == self.context.install_dir else [path]:
            files.remove(doomed)

    @_do.register
    def _(self, action: actions.MakeDir) -> None:
        self._at(action.path).mkdir(parents=True, exist_ok=True)

    @_do.register
    def _(self, action: actions.Link) -> None:
        files.link(self._at(action.path), action.to)

    @_do.register
    def _(self, action: actions.Write) -> None:
        files.write(self._at(action.path), self._for_files(action.text), append=action.append)
        if action.executable:
            files.add_mode(self._at(action.path), 0o111, recursive=False)

    @_do.register
    def _(self, action: actions.Substitute) -> None:
        replacements = tuple((pattern, self._for_files(text)) for pattern, text in action.replacements)
        files.substitute(self._at(action.path), replacements, required=action.required)

    @_do.register
    def _(self, action: actions.FixShebangs) -> None:
        from stoker.execute.shebangs import fix_shebangs

        fix_shebangs(action)

    @_do.register
    def _(self, action: actions.AddMode) -> None:
        files.add_mode(self._at(action.path), action.bits, recursive=action.recursive)

    @_do.register
    def _(self, action: actions.Require) -> None:
        absent = files.missing(action)
        for entry in absent:
            self.log.line(f"missing: {entry}")
        if absent:
            more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
            raise StokerError(f"the install lacks {absent[0].replace(f'{action.root}/', '')}{more}")

    @_do.register
    def _(self, action: actions.Note) -> None:
        if not action.warning:
            self.commands.link.doing(action.text)
