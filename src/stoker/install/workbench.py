"""Where one try at an install takes place: its folders, its log, its sandbox and its transaction."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.execute import files
from stoker.execute.log import Log
from stoker.install.attempt import Attempt, AttemptResult
from stoker.install.job import InstallJob
from stoker.install.journal import FinishedPhase, finished_phases, inputs_digest
from stoker.install.procedure import blaming_the_order
from stoker.install.replacement import ReplacementRefusedError
from stoker.install.workspace import Workspace
from stoker.modules.model import Module
from stoker.phases import Phase
from stoker.schedule.channel import pack, unpack
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink
from stoker.store import layout
from stoker.store.commit.transaction import Transaction
from stoker.store.permissions import Permissions
from stoker.store.prefix import Store
from stoker.system import namespaces
from stoker.system.namespaces import Isolation
from stoker.system.sandbox import Stopped, confine, undisturbed

STARTED_OVER = (
    "it was built from the start, since the earlier try had not got past patching, or its sources, patches,"
    " dependencies or compiler flags have changed"
)
_CANCELLED = Outcome("cancelled", "it was told to stop")


class Workbench:
    def __init__(self, job: InstallJob, link: SchedulerLink) -> None:
        self.job = job
        self.link = link
        self.store = Store.for_steps(job.settings, job.spec)
        self.workspace = workspace = Workspace(job.settings, job.spec.module, job.spec.support.licence_variables)
        self.started = time.monotonic()
        self.remarks = list(job.remarks)
        self.resumed = self._prepare_workspace()
        self.log = Log(workspace.log, keep=self.resumed[-1].log_size if self.resumed else 0)
        for path in (workspace.root, workspace.log):
            Permissions(job.settings).shut_to_others(path)
        self.isolation = namespaces.available(workspace.root) if job.settings.namespaces else Isolation()

    def transact(self, fill: Callable[["Workbench", Transaction], Outcome], *, staged: bool) -> Outcome:
        """Whatever `fill` does not commit is rolled back."""
        job, workspace = self.job, self.workspace
        transaction = Transaction(self.store, job.spec.module, staged, self.link.step_aside)
        try:
            transaction.begin(workspace.partial_install if self.resumed else None)
            self.link.step_back_in()
            outcome = fill(self, transaction)
        except Stopped:
            outcome = _CANCELLED
        except (StokerError, OSError) as error:
            phase = Phase.COMMIT if isinstance(error, ReplacementRefusedError) else ""
            outcome = Outcome.of(error, phase)
            with suppress(OSError):
                self.log.line(f"== failed: {outcome.cause}")
        finally:
            with undisturbed():
                transaction.roll_back(keep_at=workspace.partial_install if job.spec.mode == "build" else None)
        if outcome.ok and not (job.settings.keep_build_dir or job.stop_before):
            with suppress(OSError):
                files.remove(workspace.root)
        return replace(outcome, log=str(workspace.log), folder=None if outcome.ok else str(workspace.build_dir))

    def check(self) -> Outcome:
        """The install is only looked at, so there is no transaction."""
        try:
            outcome = self.attempt(None).outcome
        except Stopped:
            outcome = _CANCELLED
        if outcome.ok:
            files.remove(self.workspace.root)
        return replace(outcome, log=str(self.workspace.log))

    def attempt(self, transaction: Transaction | None, restored: Module | None = None) -> AttemptResult:
        """Run the phases in the sandbox, which sees the transaction's folder at the install's path."""
        install_dir = self.workspace.install_dir
        overlay = (transaction.files_dir, install_dir) if transaction and transaction.files_dir != install_dir else None

        def run() -> bytes:
            try:
                attempt = Attempt(self.job, self.workspace, self.log, self.link, temporary, self.isolation)
            except StokerError as error:
                return pack(
                    AttemptResult(Outcome.of(blaming_the_order(error, self.job.spec, self.job.settings), Phase.PREPARE))
                )
            return pack(attempt.run(self.resumed, restored))

        with self.workspace.temporary_dir() as temporary:
            result: AttemptResult = unpack(confine(run, self.isolation, overlay), AttemptResult)
        return result

    def _prepare_workspace(self) -> list[FinishedPhase]:
        """The phases that need not be done again."""
        job, workspace, done = self.job, self.workspace, []
        if job.settings.resume and not job.cached and job.spec.mode == "build":
            have_install = workspace.partial_install.is_dir()
            done = finished_phases(workspace.journal, inputs_digest(job), have_install=have_install)
        if any(phase.name == Phase.PREPARE for phase in done):  # or else patches would be applied a second time
            return done
        if job.settings.resume and workspace.journal.exists():
            self.remarks.append(STARTED_OVER)
        workspace.make_afresh()
        with suppress(OSError):  # the build will not see the earlier install
            shutil.copyfile(workspace.install_dir / layout.BUILD_LOG, workspace.last_good_log)
        return []
