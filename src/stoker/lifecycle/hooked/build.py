"""A build with a site's hooks between its phases, in the order of EasyBuild's steps."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.actions import Actions, ChangeDir, Completed, Read, Write
from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.hooks import names
from stoker.hooks.state import HookState
from stoker.lifecycle.amendment import Amendment
from stoker.lifecycle.build import Build, PhaseWork
from stoker.lifecycle.hooked.commands import WatchedCommands
from stoker.lifecycle.hooked.easyblock import module_path
from stoker.lifecycle.hooked.rights import AFTER_PERMISSIONS
from stoker.lifecycle.hooked.steps import StepHooks
from stoker.lifecycle.multi_deps import Round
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
_WITH_THE_MODULE = (names.MODULE_WRITE, "post_module_hook", "pre_permissions_hook", *AFTER_PERMISSIONS)


class HookedBuild(Build):
    def __init__(self, context: BuildContext, state: HookState) -> None:
        super().__init__(context)
        self.hooks = StepHooks(context, state)
        self.traces = self.hooks.traces
        self._commands = WatchedCommands(self.hooks, lambda: self.package)
        self._drafted = ""  # the module's text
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
            yield replace(phase, actions=self._commands.around(phase.actions)) if has_command_hooks else phase
        yield from self._hook("post", "easyblock", self.package, Phase.MODULE)

    def _step(self, step: str, phases: Iterable[PhaseWork] = (), part: Builder | None = None) -> Iterator[PhaseWork]:
        builder = part or self.package
        if self.hooks.options.is_module_only and step not in _FOR_A_MODULE_ONLY:
            return
        if step == "fetch" and self._rounds and builder.iteration:
            return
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
        if draft := self.hooks.module_draft:
            yield from self._adopt(draft, (yield Read(draft)))

    def _may_reorder(self) -> bool:
        """Hooks count on the order of the list, and on the one environment."""
        watching = ("pre_single_extension_hook", "post_single_extension_hook", *names.AROUND_COMMANDS)
        return super()._may_reorder() and not (any(map(self.hooks.has, watching)) or self.hooks.options.is_module_only)

    def _skips(self, phase: Phase, builder: Builder) -> bool:
        return self.hooks.options.skips(phase, super()._skips(phase, builder))

    def _enter(self, each: Round) -> Actions:
        yield from super()._enter(each)
        self.hooks.is_unpacked = False
        yield from self.hooks.set_variables()

    def set_toolchain(self) -> Actions:
        self.context = self.hooks.options.laid_over(self.context)
        self.hooks.options.lay_over(self.package)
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
        if not self.module.alias_of and any(map(self.hooks.has, _WITH_THE_MODULE)):
            detail = f"({names.MODULE_WRITE})" if self.hooks.has(names.MODULE_WRITE) else ""
            yield PhaseWork(Phase.MODULE, self._draft_module(), detail)

    def _draft_module(self) -> Actions:
        """From here on, hooks find the module's text at its path."""
        context = self.context
        store = Store.for_steps(context.settings, context.spec)
        text = os.fsdecode(module_text(store, self.module))
        if self.hooks.has(names.MODULE_WRITE):
            edited = yield from self.hooks.call(names.MODULE_WRITE, self.package, module_path(context), text)
        else:
            edited = None
        draft = context.scratch_dir / f"module{file_suffix(context.settings.module_syntax)}"
        yield Write(draft, text, quiet=True)
        self.hooks.module_draft, self._drafted = draft, text
        yield from self._adopt(draft, edited)

    def _adopt(self, draft: Path, edited: str | None) -> Actions:
        if edited is not None and edited != self._drafted:
            yield Write(draft, edited, quiet=True)
            spec = self.context.spec
            written = Store.for_steps(self.context.settings, spec).read_module(draft, spec.module, spec.placement)
            self.module = replace(written, module_class=self.module.module_class)
            self.module_text = self._drafted = edited

    def after_failure(self, completed: Completed) -> Actions:
        """For the hook after the command that ended the build."""
        yield from self._commands.after_failure(completed)


class HookedAmendment(HookedBuild, Amendment):
    pass
