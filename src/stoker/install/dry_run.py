"""Print the actions that a build would execute, and change nothing."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from types import MappingProxyType
from typing import Any

from stoker import actions
from stoker.actions import Action, Completed
from stoker.builders.context import BuildContext
from stoker.errors import InputError
from stoker.execute.describe import describe
from stoker.execute.environment import Catalogue
from stoker.execute.parallel import with_numbers
from stoker.execute.shell_state import ShellState, drive, title
from stoker.install.procedure import procedure_for
from stoker.install.workspace import Workspace
from stoker.lifecycle.registry import files_needed
from stoker.modules.model import Module
from stoker.plan.model import Plan, Spec
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher
from stoker.store.prefix import Store
from stoker.system.secrets import Secrets

ARCHIVE_ENDINGS = (".gz", ".bz2", ".xz", ".zst", ".tar", ".tgz", ".tbz2", ".txz", ".zip")


def imagined_answer(action: Action) -> Any:
    match action:
        case actions.Run():
            return Completed(0, "")
        case actions.RunTogether(runs):
            return [Completed(0, "")] * len(runs)
        case actions.Probe() | actions.Read():
            return action.placeholder
        case actions.Find():
            return list(action.placeholder)
        case actions.Unpack(source, into):
            folder = source.filename
            for ending in ARCHIVE_ENDINGS:
                folder = folder.removesuffix(ending)
            return into / folder
    return None


class DryRun:
    def __init__(self, settings: Settings, say: Callable[[str], object]) -> None:
        self.settings = settings
        hide = Secrets().hide
        self.say: Callable[[str], object] = lambda line: say(hide(line))
        self.catalogue = Catalogue(Store(settings), runs_code=False)
        self.fetcher = Fetcher(settings)

    def plan(self, plan: Plan) -> None:
        for spec in plan.steps:
            if spec.to_build:
                self.say(f"=== {spec.module} ({Path(spec.recipe.path).name})")
                self.step(spec)

    def step(self, spec: Spec) -> None:
        if spec.support.kind != "native":
            self.say(f"goes to eb: {spec.support.reason}")
        module = self._build(spec)
        self.catalogue.imagined[spec.module] = module
        if spec.host:
            self.catalogue.imagined_stand_ins.add(spec.module)

    def _build(self, spec: Spec) -> Module:
        files = {}
        for source in files_needed(spec):
            found = self.fetcher.locate(source)
            self.say(f"use {found}" if found else f"fetch {source.filename}")
            files[source] = found or self.settings.sources[0] / source.filename
        state, context = self._setting(spec, files)
        build = procedure_for(context)
        heading: list[str] = []  # a phase with nothing to show goes unmentioned

        def pretend(action: Action) -> Any:
            for line in () if state.is_idle(action) else describe(action):
                while heading:
                    self.say(heading.pop())
                self.say(with_numbers(line, self.settings.jobs, self.settings))
            state.follow(action)
            return imagined_answer(action)

        for phase in build.phases():
            heading[:] = [f"== phase {title(phase)}"]
            drive(phase.actions, pretend)
        return build.module

    def toolchain_variables(self, spec: Spec) -> dict[str, str]:
        """What the toolchain sets, on top of the modules."""
        from stoker.lifecycle.toolchain_env import prepare_toolchain
        from stoker.toolchains.table import is_native

        if not is_native(spec.recipe.toolchain.name):
            raise InputError(f"stoker does not know the variables of {spec.recipe.toolchain.name}", hint="ask `eb`")
        state, context = self._setting(spec, {})
        before = dict(state.env)

        def pretend(action: Action) -> Any:
            state.follow(action)
            return imagined_answer(action)

        drive(prepare_toolchain(context, spec.recipe.package.parameters.get("toolchainopts") or {}), pretend)
        changed = {name: value for name, value in state.env.items() if before.get(name) != value}
        return {name: value for name, value in changed.items() if str(context.scratch_dir) not in value}

    def _setting(self, spec: Spec, files: dict[Source, Path]) -> tuple[ShellState, BuildContext]:
        workspace = Workspace(self.settings, spec.module, spec.support.licence_variables)
        env = workspace.environment(self.settings.tmpdir or Path(tempfile.gettempdir()))
        state = ShellState(spec, self.catalogue, env, workspace.build_dir)
        return state, BuildContext(
            spec=spec,
            settings=self.settings,
            install_dir=workspace.install_dir,
            build_dir=workspace.build_dir,
            scratch_dir=workspace.scratch_dir,
            loaded=self.catalogue.loaded_for(spec, state.env),
            files=files,
            env=MappingProxyType(state.env),
            dry_run=True,
        )
