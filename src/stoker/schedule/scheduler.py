"""Run a graph of tasks, each in a worker process, from one pool."""

import select
import signal
import socket
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from queue import SimpleQueue
from typing import Any, Protocol

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.phases import Phase
from stoker.schedule.channel import Doing, Done, Granted, Keep, Message, Order, Serve, Want
from stoker.schedule.events import Activity, CoresChanged, Finished, Listener, Outcome, Started, skipped_for
from stoker.schedule.graph import Agenda, Task
from stoker.schedule.nursery import Nursery
from stoker.schedule.pool import Holding, Pool
from stoker.schedule.tokens import OFFER_SECONDS, Tokens
from stoker.schedule.worker_handle import WorkerHandle
from stoker.system import machine, processes
from stoker.system.secrets import Secrets

MEMORY_RESERVE = 512 * 2**20  # with less free, no further core is handed out
IDLE_SECONDS = 0.25
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Workload(Protocol):
    def tasks(self) -> Sequence[Task]:
        """Dependencies first."""

    def prepare(self, task: Task) -> Sequence[Future[Any]]:
        """Start what the task needs besides other tasks. It fails if one of these does."""

    def start(self, task: Task, holding: Holding) -> Order | Outcome:
        """What its worker is to do, or the outcome if there is nothing to do."""

    def order_ahead(self, task: Task) -> Order | Outcome:
        """The same for a batch system: asked before its needs have run, and for a machine not known yet."""

    def finish(self, task: Task, outcome: Outcome) -> None:
        """Called before anything that needs the task starts."""


class Scheduler:
    """After `run`, `interrupted_by` holds the signal that ended it early, if any."""

    def __init__(
        self,
        tasks: Sequence[Task],
        workload: Workload,
        pool: Pool,
        listener: Listener,
        free_memory: Callable[[], int] = machine.free_memory,
        time_limit: float | None = None,
    ) -> None:
        self.agenda = Agenda(tasks)
        self.workload = workload
        self.pool = pool
        self.listener = listener
        self.outcomes: dict[str, Outcome] = {}
        self.interrupted_by: int | None = None
        self._workers: dict[int, WorkerHandle] = {}  # by descriptor
        self._nursery: Nursery | None = None
        self._preparing: dict[str, Sequence[Future[Any]]] = {}
        self._prepared: SimpleQueue[tuple[str, Future[Any]]] = SimpleQueue()
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._free_memory = free_memory
        self._time_limit = time_limit
        self._memory_short = False
        self._looked_around = -IDLE_SECONDS
        self._epoch = time.monotonic()
        self._secrets = Secrets()

    @property
    def now(self) -> float:
        return time.monotonic() - self._epoch

    def run(self) -> dict[str, Outcome]:
        handlers = {number: signal.signal(number, self._on_signal) for number in STOP_SIGNALS if _is_heeded(number)}
        if signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
            handlers[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, self._suspend)
        try:
            self._prepare_all()
            while len(self.outcomes) < len(self.agenda.tasks):
                self._look_around()
                self._hand_out()
                if len(self.outcomes) < len(self.agenda.tasks):
                    self._wait()
        finally:
            for worker in self._workers.values():
                worker.stop(Outcome("cancelled"))
            for worker in self._workers.values():
                worker.result()
            if self._nursery:
                self._nursery.close()
            for number, handler in handlers.items():
                signal.signal(number, handler)
            self._alarm.close()
            self._bell.close()
        return self.outcomes

    def _on_signal(self, number: int, _frame: object) -> None:
        self.interrupted_by = number
        self._ring()

    def _suspend(self, number: int, _frame: object) -> None:
        """The workers have a session of their own, so the terminal's Ctrl-Z does not reach their commands."""
        since = time.monotonic()
        with processes.commands_paused(self._nursery.process) if self._nursery else nullcontext():
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, self._suspend)
        self._epoch += time.monotonic() - since  # no task's time limit is to run out meanwhile

    def _ring(self) -> None:
        with suppress(OSError):
            self._bell.send(b"!")

    def _prepare_all(self) -> None:
        for name in sorted(self.agenda.tasks, key=self.agenda.chain_from, reverse=True):
            self._preparing[name] = self.workload.prepare(self.agenda.tasks[name])
            for future in self._preparing[name]:
                self.agenda.hold(name)
                future.add_done_callback(self._announcer(name))

    def _announcer(self, name: str) -> Callable[[Future[Any]], None]:
        def announce(future: Future[Any]) -> None:
            self._prepared.put((name, future))
            self._ring()

        return announce

    def _look_around(self) -> None:
        if self.interrupted_by:
            self._cancel(lambda _: True, "interrupted")
        elif self._time_limit is not None and self.now > self._time_limit:
            self._cancel(lambda _: True, "out of time")
        while not self._prepared.empty():
            self._take_prepared(*self._prepared.get())
        if self.now - self._looked_around < IDLE_SECONDS:
            return
        self._looked_around = self.now
        self._memory_short = self._free_memory() < MEMORY_RESERVE
        for worker in self._workers.values():
            if worker.task.timeout and self.now - worker.started > worker.task.timeout:
                worker.stop(Outcome("failed", f"timed out after {worker.task.timeout:g} s"))
        self.listener(CoresChanged({name: holding.cores for name, holding in self.pool.holdings.items()}))

    def _take_prepared(self, name: str, future: Future[Any]) -> None:
        if not self.agenda.is_waiting(name):
            return
        try:
            future.result()
        except (StokerError, OSError) as error:
            self._finish(name, Outcome.of(error, Phase.FETCH, started=self.now))
        except Exception:  # it must not end the builds that are under way
            cause = f"a bug in stoker:\n{traceback.format_exc()}"
            self._finish(name, Outcome("failed", cause, phase=Phase.FETCH, started=self.now))
        else:
            self.agenda.release(name)

    def _hand_out(self) -> None:
        """Fixed shares come first. A jobserver then beats a ready task only if a longer chain waits behind it.

        Its own work is left out of that chain, since work that spreads over all cores is best kept for last.
        """
        serving = [(holding.task.name, holding.tokens) for holding in self.pool.holdings.values() if holding.tokens]
        for _, tokens in serving:
            tokens.collect(self.now)
        if not self._grant_shares():
            return
        for name, tokens in sorted(serving, key=lambda entry: -self.agenda.chain_after[entry[0]]):
            self._start_tasks(longer_than=self.agenda.chain_after[name])
            count = min(self.pool.free_cores, tokens.room(self.now))
            if count > 0 and not self._memory_short:
                tokens.offer(count, self.now)
        self._start_tasks()

    def _grant_shares(self) -> bool:
        """False while a task gathers its share."""
        wanting = [worker for worker in self._workers.values() if worker.holding.wants]
        for worker in sorted(wanting, key=lambda worker: (not worker.holding.fixed_cores, worker.holding.wants_since)):
            cores = self.pool.share_for(worker.holding, self.agenda.ready_count, self.now)
            if cores is None:
                return False
            worker.holding.fixed_cores, worker.holding.wants = cores, 0
            worker.send(Granted(cores))
        return True

    def _start_tasks(self, longer_than: float = -1.0) -> None:
        while self.pool.free_cores > 0 and not (self._memory_short and self._workers):
            task = self.agenda.take(self.pool.fits, longer_than)
            if task is None:
                return
            holding = self.pool.admit(task)
            started = self.now
            try:
                order = self.workload.start(task, holding)
                if isinstance(order, Order):
                    self._employ(holding, order, started)
                    continue
            except (StokerError, OSError) as error:
                order = Outcome.of(error)
            self._finish(task.name, replace(order, started=started, seconds=self.now - started))

    def _employ(self, holding: Holding, order: Order, started: float) -> None:
        if not (self._nursery and self._nursery.is_alive):
            self._nursery = Nursery()
        worker = WorkerHandle(self._nursery, holding, order, started)
        self._workers[worker.channel.connection.fileno()] = worker
        self.listener(Started(holding.task.name))

    def _wait(self) -> None:
        poll = select.poll()
        serving = [holding.tokens for holding in self.pool.holdings.values() if holding.tokens]
        returns = [tokens.returns for tokens in serving]
        for descriptor in (self._alarm.fileno(), *self._workers, *returns):
            poll.register(descriptor, select.POLLIN)
        for descriptor, _ in poll.poll(1000 * (OFFER_SECONDS if serving else IDLE_SECONDS)):
            if descriptor == self._alarm.fileno():
                self._alarm.recv(4096)
            elif descriptor in self._workers:
                self._read(descriptor)

    def _read(self, descriptor: int) -> None:
        worker = self._workers[descriptor]
        messages = worker.channel.receive()
        for message in messages or ():
            self._obey(worker, message)
        if messages is None:
            del self._workers[descriptor]
            outcome = replace(worker.result(), started=worker.started, seconds=self.now - worker.started)
            self._finish(worker.task.name, outcome)

    def _obey(self, worker: WorkerHandle, message: Message) -> None:
        holding = worker.holding
        match message:
            case Doing(text, waiting):
                self.listener(Activity(worker.task.name, self._secrets.hide(text), waiting))
            case Want(most):
                holding.wants, holding.wants_since = most, self.now
            case Keep(cores):
                _stop_serving(holding)
                holding.fixed_cores = min(cores, holding.fixed_cores)
            case Serve(offers, returns, most):
                with suppress(FileNotFoundError):  # the command is over already
                    holding.tokens = Tokens(offers, returns, most)
            case Done(outcome):
                worker.outcome = outcome

    def _finish(self, name: str, outcome: Outcome) -> None:
        if holding := self.pool.holdings.pop(name, None):
            _stop_serving(holding)
        self._record(name, outcome)
        if outcome.ok:
            self.agenda.succeed(name)
            return
        unbuildable = list(self.agenda.give_up(name))
        for dependent in unbuildable:
            self._record(dependent, replace(skipped_for(name, outcome), started=self.now))
        group = self.agenda.tasks[name].fail_fast_group
        if group and outcome.state == "failed":
            self._cancel(lambda task: task.fail_fast_group == group, f"{name} failed")

    def _record(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name] = outcome = self._secrets.hide_in(outcome)
        for future in self._preparing.pop(name, ()):
            future.cancel()
        self.workload.finish(self.agenda.tasks[name], outcome)
        self.listener(Finished(name, outcome))

    def _cancel(self, concerns: Callable[[Task], bool], cause: str) -> None:
        for worker in self._workers.values():
            if concerns(worker.task):
                worker.stop(Outcome("cancelled", cause))
        for name in reversed(self.agenda.waiting()):
            if self.agenda.is_waiting(name) and concerns(self.agenda.tasks[name]):
                self._finish(name, Outcome("cancelled", cause, started=self.now))


def _is_heeded(number: int) -> bool:
    """Under nohup, a hang-up is to stay ignored."""
    return number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN


def _stop_serving(holding: Holding) -> None:
    if holding.tokens:
        holding.tokens.close()
        holding.tokens = None
