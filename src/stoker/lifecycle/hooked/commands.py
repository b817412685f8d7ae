"""The hooks around a build's commands, which also see those that stoker does without: `tar`, and `make`'s -j."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.actions import CORES, Action, Actions, ApplyPatch, Asking, Completed, Run, RunTogether, Unpack
from stoker.builders.base import Builder
from stoker.lifecycle.hooked.steps import Deferred, StepHooks

_BEFORE, _AFTER = "pre_run_shell_cmd_hook", "post_run_shell_cmd_hook"
_UNPACKERS = {
    (".tar.gz", ".tgz"): "tar xzf %s",
    (".tar.bz2", ".tbz2", ".tbz"): "tar xjf %s",
    (".tar",): "tar xf %s",
    (".zip",): "unzip -qq %s",
}
_PASSED = Completed(0, "")


class WatchedCommands:
    def __init__(self, hooks: StepHooks, package: Callable[[], Builder]) -> None:
        self._hooks = hooks
        self._package = package
        self._running: tuple[str | Deferred, dict[str, Any]] | None = None

    def around(self, actions: Actions) -> Actions:
        answer: Any = None
        while True:
            try:
                action = actions.send(answer)
            except StopIteration:
                return
            answer = yield from self._watched(action)

    def after_failure(self, completed: Completed) -> Actions:
        if self._running:
            yield from self._after(*self._running, completed)

    def _watched(self, action: Action) -> Asking[Any]:
        if isinstance(action, Run):
            run = yield from self._before_run(action)
            return (yield from self._perform(run, self._shown(run), _facts(run)))
        if isinstance(action, RunTogether):
            runs = []
            for run in action.runs:
                runs.append((yield from self._before_run(run)))
            answers = yield RunTogether(tuple(runs))
            for run, completed in zip(runs, answers, strict=True):
                yield from self._after(self._shown(run), _facts(run), completed)
            return answers
        if isinstance(action, Unpack):
            return (yield from self._unpack(action))
        if isinstance(action, ApplyPatch) and action.patch.copy_to is None:
            return (yield from self._patch(action))
        return (yield action)

    def _unpack(self, action: Unpack) -> Asking[Any]:
        from stoker.sources.unpack import command_for

        archive = self._package().context.files.get(action.source, Path(action.source.filename))
        usual = next((how for endings, how in _UNPACKERS.items() if archive.name.endswith(endings)), None)
        shown = command_for(archive, action.command or action.source.extract_cmd or usual, action.options)
        facts = _facts(Run(shown, action.into))
        if (command := (yield from self._before(shown, facts))) is not None:
            action = replace(action, command=command.replace("%", "%%"), options="")
        return (yield from self._perform(action, command or shown, facts))

    def _patch(self, action: ApplyPatch) -> Asking[Any]:
        from stoker.sources.patch import plain_command

        patch, files = action.patch, self._package().context.files
        folder = action.folder / (patch.subdir or "")
        shown = Deferred(patch.file.filename, cache(lambda: plain_command(patch, files[patch.file], folder)))
        facts = _facts(Run("", folder, check=False)) | {"hidden": True}
        # Also without that hook, as the patch's level can't be told afterwards.
        command = yield from self._hooks.call(_BEFORE, self._package(), shown, **facts)
        yield from self._perform(action if command is None else Run(command, folder), command or shown, facts)

    def _perform(self, action: Action, shown: str | Deferred, facts: dict[str, Any]) -> Asking[Any]:
        self._running = shown, facts
        answer = yield action
        self._running = None
        yield from self._after(shown, facts, answer if isinstance(answer, Completed) else _PASSED)
        return answer

    def _before(self, shown: str, facts: dict[str, Any]) -> Asking[str | None]:
        """Answers with another command, if the hook gives one."""
        if not self._hooks.has(_BEFORE):
            return None
        return (yield from self._hooks.call(_BEFORE, self._package(), shown, **facts))

    def _before_run(self, run: Run) -> Asking[Run]:
        shown = self._shown(run)
        if (command := (yield from self._before(shown, _facts(run)))) is None:
            return run
        if (jobs := self._jobs(run)) and jobs in shown and jobs in f"{command} ":  # the pool gives them, as before
            return replace(run, command=f"{command} ".replace(jobs, f"{run.pool} ", 1).strip())
        return replace(run, command=command, pool="")

    def _after(self, shown: str | Deferred, facts: dict[str, Any], completed: Completed) -> Actions:
        if self._hooks.has(_AFTER):
            facts = facts | {"exit_code": completed.exit_code, "output": completed.output, "stderr": None}
            yield from self._hooks.call(_AFTER, self._package(), shown, **facts)

    def _cores(self, run: Run) -> int:
        cores = self._package().context.settings.jobs
        return min(cores, run.max_cores or cores)

    def _jobs(self, run: Run) -> str:
        return f"{run.pool} -j {self._cores(run)} " if run.pool and self._cores(run) > 1 else ""

    def _shown(self, run: Run) -> str:
        command = run.command.replace(CORES, str(self._cores(run)))
        if jobs := self._jobs(run):
            calls = list(re.finditer(rf"(?<![^\s;&(]){run.pool}(?: |$)", command))
            return command[: calls[-1].start()] + jobs + command[calls[-1].end() :] if calls else command
        return command


def _facts(run: Run) -> dict[str, Any]:
    return {"work_dir": run.cwd, "interactive": bool(run.replies), "fail_on_error": run.check, "hidden": False}
