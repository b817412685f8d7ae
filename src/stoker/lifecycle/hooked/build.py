"""A build with a site's hooks between its phases, in the order of EasyBuild's steps."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from stoker.actions import CORES, Actions, Asking, ChangeDir, Completed, Run, RunTogether, Write
from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.hooks import names
from stoker.hooks.state import HookState
from stoker.lifecycle.amendment import Amendment
from stoker.lifecycle.build import Build, PhaseWork
from stoker.lifecycle.hooked.steps import StepHooks
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.phases import SKIPPED_BY, Phase
from stoker.store.commit.module_text import module_text
from stoker.store.prefix import Store

# EasyBuild's steps for which stoker has no phase, and the phase that their hooks count for.
_PHASE_OF = {
    **dict.fromkeys(("easyblock", "fetch", "ready"), Phase.UNPACK),
    "single_extension": Phase.EXTENSIONS,
    "postiter": Phase.POST_INSTALL,
    **dict.fromkeys(("cleanup", "module", "permissions", "package"), Phase.MODULE),
    "testcases": Phase.TEST,
    **SKIPPED_BY,
}
_FOR_A_MODULE_ONLY = frozenset({"easyblock", "ready", "prepare", "postiter", "sanitycheck", "module"})


class HookedBuild(Build):
    def __init__(self, context: BuildContext, state: HookState) -> None:
        super().__init__(context)
        self.hooks = StepHooks(context, state)
        self._module_is_of: dict[str, Any] = {}  # the parameters

    def phases(self) -> Iterator[PhaseWork]:
        yield from self._whole(super().phases())

    def recheck(self, module: Module) -> Iterator[PhaseWork]:
        yield from self._whole(super().recheck(module))

    def _whole(self, phases: Iterator[PhaseWork]) -> Iterator[PhaseWork]:
        yield PhaseWork(Phase.UNPACK, self.hooks.begin())
        yield from self._hook("pre", "easyblock", self.package)
        has_command_hooks = any(map(self.hooks.has, names.AROUND_COMMANDS))
        for phase in phases:
            yield replace(phase, actions=self._watched(phase.actions)) if has_command_hooks else phase
        yield from self._hook("post", "easyblock", self.package, Phase.MODULE)

    def _step(self, step: str, phases: Iterable[PhaseWork] = (), part: Builder | None = None) -> Iterator[PhaseWork]:
        builder = part or self.package
        asker, asked = (self.package, "extensions") if builder.is_extension else (builder, step)
        skipped = asked in asker.option("skipsteps") or (asked in SKIPPED_BY and self._skips(SKIPPED_BY[asked], asker))
        if skipped or (self.context.spec.mode == "module-only" and step not in _FOR_A_MODULE_ONLY):
            yield from phases
            return
        yield from self._hook("pre", step, builder)
        yield from phases
        self.hooks.is_unpacked |= step == "prepare"
        yield from self._hook("post", step, builder)

    def _hook(self, when: str, step: str, builder: Builder, phase: Phase | None = None) -> Iterator[PhaseWork]:
        if self.hooks.has(name := f"{when}_{step}_hook"):
            yield PhaseWork(phase or _PHASE_OF[step], self._calling(name, builder), f"({name})")

    def _calling(self, name: str, builder: Builder) -> Actions:
        yield ChangeDir(builder.work_dir)
        yield from self.hooks.call(name, builder)

    def set_toolchain(self) -> Actions:
        self.context = self.package.context = self.hooks.options.laid_over(self.context)
        yield from super().set_toolchain()

    def _environment_now(self) -> dict[str, str]:
        self.hooks.environments.append(environment := super()._environment_now())
        return environment

    def _make_module(self) -> Actions:
        self._module_is_of = dict(self.package.part.parameters)
        yield from super()._make_module()

    def _last_steps(self) -> Iterator[PhaseWork]:
        """EasyBuild writes the module after the checks, so hooks may change it until then."""
        yield from self._step("cleanup")
        yield from self._step("module", self._final_module())
        yield from self._step("permissions")
        yield from self._step("package")

    def _final_module(self) -> Iterator[PhaseWork]:
        if self.package.part.parameters != self._module_is_of:
            yield PhaseWork(Phase.MODULE, self._make_module())
        if self.hooks.has(names.MODULE_WRITE) and not self.module.alias_of:
            yield PhaseWork(Phase.MODULE, self._edit_module(), f"({names.MODULE_WRITE})")

    def _edit_module(self) -> Actions:
        context, spec = self.context, self.context.spec
        store = Store.for_steps(context.settings, spec)
        text, suffix = os.fsdecode(module_text(store, self.module)), file_suffix(context.settings.module_syntax)
        path = f"{store.tree.root / store.place(spec.module).placement.path}{suffix}"
        edited = yield from self.hooks.call(names.MODULE_WRITE, self.package, path, text)
        if edited is not None and edited != text:
            yield Write(draft := context.scratch_dir / f"module{suffix}", edited, quiet=True)
            written = store.read_module(draft, spec.module, spec.placement)
            self.module = replace(written, module_class=self.module.module_class)
            self.module_text = edited

    def _watched(self, actions: Actions) -> Actions:
        answer: Any = None
        while True:
            try:
                action = actions.send(answer)
            except StopIteration:
                return
            if isinstance(action, Run):
                answer = yield (run := (yield from self._before(action)))
                yield from self._after(run, answer)
            elif isinstance(action, RunTogether):
                runs = []
                for run in action.runs:
                    runs.append((yield from self._before(run)))
                answer = yield RunTogether(tuple(runs))
                for run, completed in zip(runs, answer, strict=True):
                    yield from self._after(run, completed)
            else:
                answer = yield action

    def _before(self, run: Run) -> Asking[Run]:
        if not self.hooks.has("pre_run_shell_cmd_hook"):
            return run
        shown, facts = self._shown(run)
        command = yield from self.hooks.call("pre_run_shell_cmd_hook", self.package, shown, **facts)
        return run if command in (None, shown) else replace(run, command=command)

    def _after(self, run: Run, completed: Completed) -> Actions:
        if self.hooks.has("post_run_shell_cmd_hook"):
            shown, facts = self._shown(run)
            facts |= {"exit_code": completed.exit_code, "output": completed.output, "stderr": None}
            yield from self.hooks.call("post_run_shell_cmd_hook", self.package, shown, **facts)

    def _shown(self, run: Run) -> tuple[str, dict[str, Any]]:
        command = run.command.replace(CORES, str(self.context.settings.jobs))
        return command, {
            "work_dir": run.cwd,
            "interactive": bool(run.replies),
            "fail_on_error": run.check,
            "hidden": False,
        }


class HookedAmendment(HookedBuild, Amendment):
    pass
