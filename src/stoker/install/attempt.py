"""One try at building a package, inside its sandbox: the builder's phases, then the link audit."""

import os
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from msgspec import Struct

from stoker.actions import Action, ApplyPatch, Note, Run, Unpack
from stoker.builders.context import BuildContext
from stoker.errors import StokerError, in_words
from stoker.execute import files
from stoker.execute.commands import Commands
from stoker.execute.environment import Catalogue
from stoker.execute.executor import Executor
from stoker.execute.log import Log
from stoker.execute.shell_state import ShellState, drive, title
from stoker.execute.testing import TestStep
from stoker.install.job import InstallJob
from stoker.install.journal import FinishedPhase, ResumeJournal, inputs_digest
from stoker.install.procedure import Procedure, procedure_for
from stoker.install.workspace import Scene, Workspace
from stoker.lifecycle.amendment import Amendment
from stoker.lifecycle.build import PhaseWork
from stoker.modules.model import Module
from stoker.phases import Phase
from stoker.plan.os_packages import absent_os_packages
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink
from stoker.sources.fetched import private_copies
from stoker.store.prefix import Store
from stoker.system import machine
from stoker.system.namespaces import Isolation


class AttemptResult(Struct, frozen=True):
    outcome: Outcome
    module: Module | None = None  # None: there is nothing to commit
    module_text: bytes | None = None  # the file as `eb` wrote it
    prebuilt: bool = False
    added: tuple[str, ...] = ()  # the extensions that --skip installed


class Attempt:
    def __init__(
        self,
        job: InstallJob,
        workspace: Workspace,
        log: Log,
        link: SchedulerLink,
        temporary: Path,
        isolation: Isolation,
    ) -> None:
        self.job = job
        self.workspace = workspace
        self.log = log
        self.link = link
        self.isolates_network = isolation.network and job.settings.isolate_network
        catalogue = Catalogue(Store(job.settings))
        self.state = ShellState(job.spec, catalogue, workspace.environment(temporary), workspace.build_dir)
        self.context = BuildContext(
            spec=job.spec,
            settings=job.settings,
            install_dir=workspace.install_dir,
            build_dir=workspace.build_dir,
            scratch_dir=workspace.scratch_dir,
            loaded=catalogue.loaded_for(job.spec, self.state.env),
            files=private_copies(job.files, workspace.scratch_dir / "sources"),
            env=MappingProxyType(self.state.env),
        )
        self.warnings: list[str] = []
        self.commands = Commands(self.state, log, link, job.settings, workspace.scratch_dir)
        self.commands.before_each = self._leave_scene  # an interrupted or killed build can say nothing more
        self.tests = TestStep(self.context, self.commands, self._warn)
        self.executor = Executor(self.context, self.commands, self.tests.run)
        self.phase: str = Phase.PREPARE  # with the name of the extension or component
        self._unannounced: str | None = None
        self._memory_kills = machine.out_of_memory_kills()

    def run(self, earlier: list[FinishedPhase], restored: Module | None) -> AttemptResult:
        try:
            self.log.line(
                f"== {'resuming' if earlier else 'building'} {self.job.spec.module} from {self.job.spec.recipe.path}"
            )
            self.journal = ResumeJournal(self.workspace.journal, inputs_digest(self.job), earlier)
            if self.job.settings.backend != "local":
                self._check_the_node()
            build = procedure_for(self.context, restored)
            if not self._run_phases(build.phases()):
                self._leave_scene()
                return AttemptResult(Outcome("passed", f"only up to {self.phase}", self.phase))
            self._audit_links(build)
        except (StokerError, OSError) as error:
            return AttemptResult(self._failure(error))
        except Exception as bug:
            with suppress(OSError):
                self.log.line(traceback.format_exc())
            return AttemptResult(self._failure(StokerError(f"a bug in stoker, whose traceback is in the log: {bug!r}")))
        outcome = Outcome("passed", warnings=tuple(self.warnings), tests=self.tests.examiner.summary())
        text = build.module_text
        added = tuple(build.added) if isinstance(build, Amendment) else ()
        return AttemptResult(outcome, build.module, os.fsencode(text) if text else None, build.prebuilt, added)

    def _check_the_node(self) -> None:
        """The plan was made and checked on another machine."""
        spec = self.job.spec
        for absent in () if spec.host or self.job.settings.ignore_osdeps else absent_os_packages(spec.recipe):
            raise absent

    def _run_phases(self, phases: Iterable[PhaseWork]) -> bool:
        for phase in phases:
            self.phase = self._unannounced = title(phase)
            self.commands.last = None
            if phase.name == self.job.stop_before:
                return False
            self.commands.offline = self.isolates_network and not self._may_use_network(phase.name)
            drive(phase.actions, self._perform)
            self._end_phase()
        return True

    def _end_phase(self) -> None:
        is_empty = not files.has_entries(self.context.install_dir)
        self.journal.end_phase(self.phase.split()[0], install_is_empty=is_empty, log_size=self.log.size)

    def _may_use_network(self, phase: str) -> bool:
        allowed = self.job.spec.network
        return phase in allowed or (bool(allowed) and self.job.spec.support.kind == "eb")  # its phases are one here

    def _perform(self, action: Action) -> Any:
        if isinstance(action, Note) and action.warning:
            self.warnings.append(action.text)
        if self.state.is_idle(action):
            return None
        tallies = self.tests.examiner.tallies
        was_replaying = self.journal.is_replaying
        if done := self.journal.replay(action):
            self.state.follow(action)
            self.warnings += done.warnings
            tallies += done.tallies
            self._never_repeat(action)
            return done.answer
        self._announce()
        if was_replaying and files.has_entries(self.context.install_dir):
            self._warn("it was resumed after an edit to steps that had run, whose files may remain in the install")
        warned, tallied = len(self.warnings), len(tallies)
        answer = self.executor.perform(action)
        self.journal.record(action, answer, self.warnings[warned:], tallies[tallied:])
        self._never_repeat(action)
        return answer

    def _never_repeat(self, action: Action) -> None:
        """A phase is resumed after these, as doing them again would fail, or undo a user's edits."""
        if isinstance(action, Unpack | ApplyPatch) or (isinstance(action, Run) and self.phase == Phase.POST_INSTALL):
            self._end_phase()

    def _announce(self) -> None:
        if self._unannounced:
            self.log.line(f"== phase {self._unannounced}")
            self.link.doing(self._unannounced)
            self._unannounced = None

    def _warn(self, text: str) -> None:
        self.log.line(f"== warning: {text}")
        self.warnings.append(text)

    def _audit_links(self, build: Procedure) -> None:
        context, module = self.context, build.module
        if context.settings.link_audit == "off" or module.alias_of or context.spec.host:
            return
        from stoker.store.links.audit import audit_links

        self.phase = self._unannounced = Phase.AUDIT
        self._announce()
        env = self.state.catalogue.environment(self.state.clean, module.loads, module)
        providers = {name: package.root for name, package in context.loaded.items() if not package.is_host}
        errors: list[str] = []
        new = context.spec.mode != "sanity-check-only"
        for problem in audit_links(context.install_dir, self.workspace.root, env, providers, build.prebuilt, new=new):
            fatal = problem.severity == "error" and context.settings.link_audit == "error"
            self.log.line(f"link audit: {'error' if fatal else 'warning'}: {problem.text}")
            (errors if fatal else self.warnings).append(problem.text)
        if errors:
            raise StokerError(errors[0] + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))

    def _leave_scene(self) -> Scene:
        last = self.commands.last
        scene = Scene(
            self.phase, last.text if last else None, last.cwd if last else self.state.cwd, self.commands.last_env()
        )
        with suppress(OSError):
            self.workspace.save_scene(scene)
        return scene

    def _explain(self, error: Exception) -> dict[str, Any] | None:
        from stoker.install.postmortem import explain_failure

        memory_kills = machine.out_of_memory_kills() - self._memory_kills
        try:
            return explain_failure(self.context, self.workspace.log, self._leave_scene(), error, memory_kills)
        except Exception as bug:  # it must not hide the failure itself
            self.warnings.append(f"the failure could not be explained, which is a bug in stoker: {bug!r}")
            return None

    def _failure(self, error: StokerError | OSError) -> Outcome:
        cause = in_words(error)
        with suppress(OSError):
            self._announce()
            self.log.line(f"== failed in {self.phase}: {cause}")
        explanation = self._explain(error)
        if self.commands.offline and "hint:" not in cause and _looks_like_a_download(explanation):
            exception = f"--allow-network {self.job.spec.recipe.name}:{self.phase.split()[0]}"
            cause += f"\n  hint: build steps have no network; make the download a source, or add {exception}"
        warnings, tests = tuple(self.warnings), self.tests.examiner.summary()
        return Outcome("failed", cause, self.phase, warnings=warnings, explanation=explanation, tests=tests)


def _looks_like_a_download(explanation: dict[str, Any] | None) -> bool:
    findings = explanation["findings"] if explanation else ()
    return any(finding["kind"] in ("network-in-build", "download-failed") for finding in findings)
