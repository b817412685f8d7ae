"""The story of one install: lock, stage, build in a sandbox, then commit or roll back."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import StokerError, in_words
from stoker.execute import files
from stoker.execute.log import Log, compress
from stoker.install.aftercare import look_after
from stoker.install.attempt import Attempt, AttemptResult
from stoker.install.final_keys import with_final_key
from stoker.install.job import InstallJob, stamp, unpack_job
from stoker.install.journal import FinishedPhase, finished_phases, inputs_digest
from stoker.install.obstacles import second_try
from stoker.install.replacement import Replacement, ReplacementRefusedError, with_its_group
from stoker.install.workspace import Workspace
from stoker.modules.model import Module
from stoker.phases import Phase
from stoker.schedule.channel import pack, unpack
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink
from stoker.store import layout
from stoker.store.commit.amending import amended, copy_earlier_install
from stoker.store.commit.locks import locked_for_build
from stoker.store.commit.transaction import Transaction
from stoker.store.manifest import this_machine
from stoker.store.permissions import Permissions, site_umask
from stoker.store.prefix import Store
from stoker.store.recording import make_manifest
from stoker.system import namespaces
from stoker.system.namespaces import Isolation
from stoker.system.sandbox import Stopped, confine, last_step, undisturbed

USED_BY_MOST = (
    "stoker.sources.unpack",
    "stoker.store.links.audit",
    "stoker.store.inventory",
    "stoker.builders.generic.configure_make",
    "zstandard",
)
STARTED_OVER = (
    "it was built from the start, since the earlier try had not got past patching, or its sources, patches,"
    " dependencies or compiler flags have changed"
)


def warm_up() -> None:
    """Do once, before workers are forked, what nearly each of them would do."""
    for module in USED_BY_MOST:
        import_module(module)
    this_machine()


def install(payload: bytes, link: SchedulerLink) -> Outcome:
    job = unpack_job(payload)
    outcome = _install(job, link)
    if outcome.ok and job.settings.backend == "slurm":  # no stoker may be there to do it at the end
        return replace(outcome, warnings=(*outcome.warnings, *look_after([job.spec], job.settings)))
    return outcome


def _install(job: InstallJob, link: SchedulerLink) -> Outcome:
    if not job.spec.requested:
        job = replace(job, settings=replace(job.settings, set_default_module=False))
    store = Store(job.settings)
    workspace = Workspace(job.settings, job.spec.module)
    needed = [need.module for need in job.spec.needs if not need.site_module]
    with site_umask(job.settings), locked_for_build(store, job.spec.module, needed, link.step_aside):
        link.step_back_in()
        if job.spec.mode == "sanity-check-only":
            return _Installation(job, store, workspace, link).check()
        job = with_final_key(job, store, lambda job: _with_sources(job, link))
        if _is_done_already(job, store):
            return Outcome("cached", "another run has installed it")
        job = with_its_group(job, store)
        store = Store(job.settings)
        if not job.cached:
            return _Installation(job, store, workspace, link).build()
        restored = _Installation(job, store, workspace, link).restore()
        if restored.state != "failed" or restored.phase == Phase.COMMIT:
            return restored
        job = with_final_key(replace(job, cached=None), store, lambda job: _with_sources(job, link))
        built = _Installation(replace(job, cached=None), store, workspace, link).build()
        warning = f"built afresh, since the cached one was no use: {restored.cause}"
        return replace(built, warnings=(warning, *built.warnings))


def _with_sources(job: InstallJob, link: SchedulerLink) -> InstallJob:
    from stoker.install.supplies import Supplier
    from stoker.lifecycle.registry import files_needed

    if job.files or not files_needed(job.spec):
        return job
    link.doing(Phase.FETCH)
    with Supplier(job.settings, lambda warning: None) as supplier:
        supplier.fetcher.expect(files_needed(job.spec))
        return replace(job, files=supplier.gather(job.spec).files)


def _is_done_already(job: InstallJob, store: Store) -> bool:
    installed = store.installed(job.spec.module)
    if installed is None or installed.key not in (job.spec.key, None) or installed.moved_from or job.stop_before:
        return False
    forced = job.settings.rebuild and job.spec.requested
    return not forced or stamp(store, job.spec.module) != job.found


class _Installation:
    def __init__(self, job: InstallJob, store: Store, workspace: Workspace, link: SchedulerLink) -> None:
        self.job = job
        self.store = store
        self.workspace = workspace
        self.link = link
        self.started = time.monotonic()
        self.remarks = list(job.remarks)
        self.earlier = self._prepare_workspace()
        self.log = Log(workspace.log, keep=self.earlier[-1].log_size if self.earlier else 0)
        self.isolation = namespaces.available(workspace.root) if job.settings.namespaces else Isolation()

    def _prepare_workspace(self) -> list[FinishedPhase]:
        """The phases that need not be done again."""
        workspace, earlier = self.workspace, []
        if self.job.settings.resume and not self.job.cached and self.job.spec.mode == "build":
            have_install = workspace.partial_install.is_dir()
            earlier = finished_phases(workspace.journal, inputs_digest(self.job), have_install=have_install)
        if any(phase.name == Phase.PREPARE for phase in earlier):  # or else patches would be applied a second time
            return earlier
        if self.job.settings.resume and workspace.journal.exists():
            self.remarks.append(STARTED_OVER)
        workspace.make_afresh()
        Permissions(self.job.settings).shut_to_others(workspace.root)
        with suppress(OSError):  # the build will not see the earlier install
            shutil.copyfile(workspace.install_dir / layout.BUILD_LOG, workspace.last_good_log)
        return []

    def build(self) -> Outcome:
        # `eb` removes the install folder, so that can't be a mount point.
        staged = self.isolation.mount and self.job.spec.support.kind == "native"
        outcome = self._transact(self._build, staged, self.workspace.partial_install if self.earlier else None)
        retry = second_try(self.log.tail(), self.workspace.install_dir, self.isolation, staged=staged)
        if retry and outcome.state == "failed":
            settings = replace(self.job.settings, resume=False, namespaces=retry.namespaces)
            again = _Installation(replace(self.job, settings=settings), self.store, self.workspace, self.link)
            outcome = again._transact(again._build, False, None)
            self.remarks.append(retry.remark)
        return replace(outcome, warnings=(*self.remarks, *outcome.warnings))

    def restore(self) -> Outcome:
        return self._transact(self._restore, self.isolation.mount, None)

    def check(self) -> Outcome:
        """The install is only looked at, so there is no transaction."""
        try:
            outcome = self._attempt(None).outcome
        except Stopped:
            outcome = Outcome("cancelled", "it was told to stop")
        if outcome.ok:
            files.remove(self.workspace.root)
        return replace(outcome, log=str(self.workspace.log))

    def _transact(self, fill: Callable[[Transaction], Outcome], staged: bool, resume_from: Path | None) -> Outcome:
        transaction = Transaction(self.store, self.job.spec.module, staged, self.link.step_aside)
        try:
            transaction.begin(resume_from)
            self.link.step_back_in()
            outcome = fill(transaction)
        except Stopped:
            outcome = Outcome("cancelled", "it was told to stop")
        except (StokerError, OSError) as error:
            outcome = Outcome(
                "failed", in_words(error), Phase.COMMIT if isinstance(error, ReplacementRefusedError) else ""
            )
            with suppress(OSError):
                self.log.line(f"== failed: {outcome.cause}")
        finally:
            with undisturbed():
                resumable = self.job.spec.mode == "build"
                transaction.roll_back(keep_at=self.workspace.partial_install if resumable else None)
        if outcome.ok and not (self.job.settings.keep_build_dir or self.job.stop_before):
            with suppress(OSError):
                files.remove(self.workspace.root)
        folder = None if outcome.ok else str(self.workspace.build_dir)
        return replace(outcome, log=str(self.workspace.log), folder=folder)

    def _attempt(self, transaction: Transaction | None, restored: Module | None = None) -> AttemptResult:
        install_dir = self.workspace.install_dir
        overlay = (transaction.files_dir, install_dir) if transaction and transaction.files_dir != install_dir else None

        def attempt() -> bytes:
            try:
                attempt = Attempt(self.job, self.workspace, self.log, self.link, temporary, self.isolation)
            except StokerError as error:
                return pack(AttemptResult(Outcome("failed", str(error), "prepare")))
            return pack(attempt.run(self.earlier, restored))

        with self.workspace.temporary_dir() as temporary:
            result: AttemptResult = unpack(confine(attempt, self.isolation, overlay), AttemptResult)
        return result

    def _build(self, transaction: Transaction) -> Outcome:
        spec, amends = self.job.spec, self.job.spec.mode != "build"
        is_copy = amends or bool(spec.recipe.package.parameters.get("keeppreviousinstall"))
        needs_copy = is_copy and not self.earlier
        earlier = copy_earlier_install(self.store.place(spec.module), transaction.files_dir) if needs_copy else None
        result = self._attempt(transaction)
        if result.module is None:
            return result.outcome
        self.link.doing(Phase.COMMIT)
        manifest = make_manifest(
            self.job.spec,
            result.module,
            transaction.files_dir,
            self.job.settings,
            seconds=time.monotonic() - self.started,
            tests=result.outcome.tests,
            warnings=result.outcome.warnings,
            prebuilt=result.excused.everything,
            prebuilt_files=result.excused.files,
            fetched=[(source, file.path) for source, file in self.job.files],
        )
        if amends:
            manifest = amended(manifest, earlier, spec, result.added)
        replacement = Replacement(self.job, self.store, transaction, began_as_copy=is_copy)
        with last_step():
            self.log.line("== done")
            if not (amends and earlier):  # or else the log of the real build stays
                compress(self.workspace.log, transaction.files_dir / layout.BUILD_LOG)
            warnings = replacement.commit(manifest, result.module, result.module_text)
        return replace(result.outcome, warnings=(*result.outcome.warnings, *warnings))

    def _restore(self, transaction: Transaction) -> Outcome:
        from stoker.store.cache.restore import BinaryCache, CacheEntry

        assert self.job.cached
        self.link.doing("restore")
        entry = unpack(self.job.cached, CacheEntry)
        manifest, module, text = BinaryCache(self.job.settings).restore(entry, self.job.spec, transaction.files_dir)
        result = self._attempt(transaction, module)
        if not (result.outcome.ok and result.module):
            return result.outcome
        manifest = replace(manifest, module=result.module)
        with last_step():
            self.log.line("== done")
            warnings = Replacement(self.job, self.store, transaction).commit(manifest, result.module, text)
        return Outcome("cached", f"restored from {manifest.restored_from}", warnings=(*manifest.warnings, *warnings))
