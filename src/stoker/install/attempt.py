"""One try at building a package, inside its sandbox: the builder's phases, then the link audit."""

import os
import traceback
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from stoker.actions import Action, ApplyPatch, Completed, Note, Run, RunTogether, Unpack
from stoker.builders.context import BuildContext
from stoker.errors import StokerError, in_words
from stoker.execute import files
from stoker.execute.commands import CommandError, Commands
from stoker.execute.environment import Catalogue
from stoker.execute.executor import Executor
from stoker.execute.log import Log
from stoker.execute.shell_state import ShellState, drive, title
from stoker.execute.testing import TestStep
from stoker.hooks.state import HookTraces
from stoker.install.eb.records import scrub_records, stopped_by_guard
from stoker.install.job import InstallJob
from stoker.install.journal import FinishedPhase, ResumeJournal, inputs_digest
from stoker.install.link_check import ExcusedFiles, check_links, excused_before
from stoker.install.obstacles import LOST_GROUP_CAUSE, lost_a_group
from stoker.install.procedure import Procedure, WithHooks, procedure_for
from stoker.install.protection import Protection
from stoker.install.provenance import Provenance
from stoker.install.workspace import Scene, Workspace
from stoker.lifecycle.amendment import Amendment
from stoker.lifecycle.build import PhaseWork
from stoker.modules.model import Module
from stoker.phases import Phase
from stoker.plan.network import may_download
from stoker.plan.os_packages import absent_os_packages
from stoker.schedule.backends import backend_of
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink
from stoker.sources.fetched import private_copies
from stoker.store.prefix import Store
from stoker.system import machine
from stoker.system.namespaces import Isolation
from stoker.system.text import decode


class AttemptResult(Struct, frozen=True):
    outcome: Outcome
    module: Module | None = None  # None: there is nothing to commit
    module_text: bytes | None = None  # the file as `eb` wrote it
    excused: ExcusedFiles = ExcusedFiles()  # by the link audit
    added: tuple[str, ...] = ()  # the extensions that --skip installed
    by_hooks: HookTraces = field(default_factory=HookTraces)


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
        self.isolation = isolation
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
        roots = (package.root for package in self.context.loaded.values())
        self.protection = Protection(workspace, roots, only_looks=job.spec.mode == "sanity-check-only")
        self.warnings: list[str] = []
        self.commands = Commands(self.state, log, link, job.settings, workspace.scratch_dir)
        self.commands.may_download = may_download(job.spec.recipe.name, job.settings)
        self.commands.before_each = self._leave_scene  # an interrupted or killed build can say nothing more
        self.tests = TestStep(self.context, self.commands, self._warn, self.protection.exempt)
        self.executor = Executor(self.context, self.commands, self.tests.run)
        self.phase: str = Phase.PREPARE  # with the name of the extension or component
        self._unannounced: str | None = None
        self._log_at_action = log.size
        self._memory_kills = machine.out_of_memory_kills()

    def run(self, earlier: list[FinishedPhase], restored: Module | None) -> AttemptResult:
        try:
            result = self._build(earlier, restored)
        except (StokerError, OSError) as error:
            result = AttemptResult(self._failure(error))
        except Exception as bug:
            with suppress(OSError):
                self.log.line(traceback.format_exc())
            fault = StokerError(f"a bug in stoker, whose traceback is in the log: {bug!r}")
            result = AttemptResult(self._failure(fault))
        return replace(result, outcome=self.log.secrets.hide_in(result.outcome))

    def _build(self, earlier: list[FinishedPhase], restored: Module | None) -> AttemptResult:
        spec = self.job.spec
        self.log.line(f"== {'resuming' if earlier else 'building'} {spec.module} from {spec.recipe.path}")
        self.protection.begin(self.isolation)
        self.journal = ResumeJournal(self.workspace.journal, inputs_digest(self.job), earlier)
        if backend_of(self.job.settings).is_remote:
            self._check_the_node()
        before = excused_before(self.context, restored=restored is not None)
        self.provenance = Provenance(self.workspace, starts_prebuilt=before.everything)
        build = procedure_for(self.context, restored, self.job.hooks)
        try:
            is_whole = self._run_phases(build.phases())
        except CommandError as error:
            self._tell_of_failure(build, error)
            raise
        if not is_whole:
            self._leave_scene()
            return AttemptResult(Outcome("passed", f"stopped before {self.phase}", self.phase, stopped=True))
        if refused := self.protection.refused_write():
            self._warn(f"{refused.cause}, and it went on without")
        elif self.isolation.user and spec.mode == "build" and not restored and lost_a_group(self.workspace.log):
            raise StokerError(LOST_GROUP_CAUSE)
        if harm := self.protection.harm():
            raise harm
        if build.module_text and spec.support.kind != "native" and spec.mode != "sanity-check-only":
            scrub_records(self.context.install_dir, self.log.secrets)
        excused = self.provenance.excused(also=(*before.files, *build.plugins))
        traces = build.traces if isinstance(build, WithHooks) else HookTraces()
        if not traces.has_no_files:  # then its module may be meant to refuse all who load it
            self._audit_links(build.module, excused)
        outcome = Outcome("passed", warnings=tuple(self.warnings), tests=self.tests.examiner.summary())
        text = os.fsencode(build.module_text) if build.module_text else None
        added = tuple(build.added) if isinstance(build, Amendment) else ()
        return AttemptResult(outcome, build.module, text, excused, added, traces)

    def _tell_of_failure(self, build: Procedure, error: CommandError) -> None:
        if isinstance(build, WithHooks):  # a site's hooks see that command's end too
            with self.workspace.log.open("rb") as log:
                log.seek(max(self._log_at_action, self.log.size - 2**20))
                output = decode(log.read())
            drive(build.after_failure(Completed(error.exit_code or 1, output)), self.executor.perform)

    def _check_the_node(self) -> None:
        """The plan was made and checked on another machine."""
        spec = self.job.spec
        for absent in () if spec.host or self.job.settings.ignore_osdeps else absent_os_packages(spec.recipe):
            raise absent

    def _run_phases(self, phases: Iterable[PhaseWork]) -> bool:
        for phase in phases:
            self.phase = self._unannounced = title(phase)
            self.commands.last = None
            if (stop := self.job.stop_before) and list(Phase).index(phase.name) >= list(Phase).index(stop):
                return False
            self.commands.offline = self.isolation.network and not self._may_use_network(phase.name)
            drive(phase.actions, partial(self._perform, phase))
            if phase.extensions:
                self._side_by_side(phase)
            else:
                self._end_phase()
        if self.job.stop_before == Phase.AUDIT:
            self.phase = Phase.AUDIT
        return self.job.stop_before != Phase.AUDIT

    def _side_by_side(self, phase: PhaseWork) -> None:
        from stoker.install.side_by_side import Aside, SideBySide

        def alone(phases: Iterable[PhaseWork]) -> None:
            self._run_phases(phases)
            self.phase = phase.name
            self.provenance.before(Note(""), phase)

        def keep(digest: str, aside: Aside) -> None:
            self.log.write(aside.log.read_bytes())
            self.log.flush()
            self.warnings += aside.warnings
            self.tests.examiner.tallies += aside.tallies
            self.journal.record_aside(digest, *self.log.secrets.hide_in((aside.warnings, aside.tallies)))
            self._end_phase()

        self.provenance.before(Note(""), phase)
        SideBySide(phase.extensions, self.context, self.commands, self.journal, self.protection.exempt).run(alone, keep)

    def _end_phase(self) -> None:
        is_empty = not files.has_entries(self.context.install_dir)
        self.journal.end_phase(self.phase.split()[0], install_is_empty=is_empty, log_size=self.log.size)

    def _may_use_network(self, phase: str) -> bool:
        allowed = self.job.spec.network
        if not self.job.settings.isolate_network:
            return True
        return phase in allowed or (bool(allowed) and self.job.spec.support.kind == "eb")  # its phases are one here

    def _perform(self, phase: PhaseWork, action: Action) -> Any:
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
            return self.log.secrets.put_back(done.answer)
        self._announce()
        if was_replaying and files.has_entries(self.context.install_dir):
            self._warn("it was resumed after an edit to steps that had run, whose files may remain in the install")
        warned, tallied = len(self.warnings), len(tallies)
        self.provenance.before(action, phase)
        self._log_at_action = self.log.size
        answer = self.executor.perform(action)
        secrets = self.log.secrets
        kept = secrets.hide_in(answer) if isinstance(action, Run | RunTogether) else secrets.withhold(answer)
        self.journal.record(action, kept, *secrets.hide_in((self.warnings[warned:], tallies[tallied:])))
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

    def _audit_links(self, module: Module, excused: ExcusedFiles) -> None:
        if self.job.settings.link_audit == "off" or module.alias_of or self.job.spec.host:
            return
        self.phase = self._unannounced = Phase.AUDIT
        self._announce()
        env = self.state.catalogue.environment(self.state.clean, module.loads, module)
        self.warnings += check_links(self.context, self.workspace.root, env, excused, self.log)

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
            scene = self._leave_scene()
            return explain_failure(self.context, self.workspace.log, scene, error, memory_kills, self.link.announce)
        except Exception as bug:  # it must not hide the failure itself
            self.warnings.append(f"the failure could not be explained, which is a bug in stoker: {bug!r}")
            return None

    def _failure(self, error: StokerError | OSError) -> Outcome:
        cause = in_words(stopped_by_guard(self.log.tail()) or error)
        if refused := self.protection.refused_write(self._log_at_action, error):
            cause += f": {refused.cause}\n  hint: {refused.hint}"
        elif refused := self.protection.refused_write():
            self.warnings.append(f"earlier on, {refused.cause}")
        if (harm := self.protection.harm()) and harm.cause not in cause:
            self.warnings.append(harm.cause)
        with suppress(OSError):
            self._announce()
            self.log.line(f"== failed in {self.phase}: {cause}")
        explanation = self._explain(error)
        was_offline = self.commands.last.offline if self.commands.last else self.commands.offline
        if was_offline and "hint:" not in cause and _looks_like_a_download(explanation):
            exception = f"--allow-network {self.job.spec.recipe.name}:{self.phase.split()[0]}"
            cause += f"\n  hint: build steps have no network; make the download a source, or add {exception}"
        warnings, tests = tuple(self.warnings), self.tests.examiner.summary()
        return Outcome.of(error, self.phase, cause=cause, warnings=warnings, explanation=explanation, tests=tests)


def _looks_like_a_download(explanation: dict[str, Any] | None) -> bool:
    findings = explanation["findings"] if explanation else ()
    return any(finding["kind"] in ("network-in-build", "download-failed") for finding in findings)
