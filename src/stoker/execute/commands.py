"""Run a build's commands: with its environment, cores and network, and into its log."""

import os
import select
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from pathlib import Path
from tempfile import TemporaryFile

from msgspec.structs import replace

from stoker.actions import Completed, Probe, Run
from stoker.errors import StokerError
from stoker.execute.describe import describe
from stoker.execute.environment import NETWORK_VARIABLES, inherited
from stoker.execute.log import Log
from stoker.execute.parallel import with_cores, with_numbers
from stoker.execute.shell_state import ShellState
from stoker.schedule.link import SchedulerLink
from stoker.settings import Settings
from stoker.system.launcher import Command, Launcher, Sink, Tail
from stoker.system.processes import signal_name
from stoker.system.secrets import Secrets
from stoker.toolchains.mpi import NO_NETWORK

SHOWN_COMMAND_LENGTH = 160
OFFLINE_VARIABLES = {
    "PIP_RETRIES": "0",  # or it takes seconds before it names what it wanted
    **NO_NETWORK,
    "NO_NETWORK_TESTING": "1",  # CPAN's modules then skip the tests that need other hosts
}


class CommandError(StokerError):
    def __init__(self, command: str, exit_code: int) -> None:
        shown = " ".join(Secrets().hide(command).split())  # before it is cut short
        if len(shown) > SHOWN_COMMAND_LENGTH:
            shown = shown[: SHOWN_COMMAND_LENGTH - 3] + "..."
        ending = f"was killed by {signal_name(-exit_code)}" if exit_code < 0 else f"exited with {exit_code}"
        super().__init__(f"`{shown}` {ending}")
        self.command = command
        self.exit_code = exit_code


class Commands:
    def __init__(self, state: ShellState, log: Log, link: SchedulerLink, settings: Settings, scratch: Path) -> None:
        self.state = state
        self.log = log
        self.link = link
        self.settings = settings
        self.scratch = scratch
        self.offline = False
        self.may_download = True  # whether a command that asks for the network gets it
        self.last: Command | None = None  # for `stoker shell`
        self.before_each: Callable[[], object] = lambda: None
        self._last_variables: dict[str, str] = {}
        self._last_seconds = 0.0
        self._launcher = Launcher()

    def beside(self, state: ShellState, log: Log, link: SchedulerLink, scratch: Path) -> "Commands":
        """For commands that run at the same time as these, with the same network."""
        other = copy(self)
        other.state, other.log, other.link, other.scratch, other.before_each = state, log, link, scratch, lambda: None
        return other

    def _command(self, run: Run) -> Command:
        offline = self.offline and not (run.network and self.may_download)
        network = OFFLINE_VARIABLES if offline else inherited(NETWORK_VARIABLES)
        cwd = self.state.cwd / (run.cwd or "")
        env = {**network, **self.state.env, **run.env, "PWD": str(cwd)}
        return Command(run.command, cwd, env, offline, run.stdin, run.replies)

    def last_env(self) -> dict[str, str]:
        """The environment of the last command, less what lasted only while it ran."""
        return {**self.state.env, **(self._last_variables if self.last else {})}

    def _announce(self, run: Run, command: Command) -> None:
        self.last, self._last_variables = command, run.env
        self.before_each()
        for line in describe(replace(run, command=command.text)):
            self.log.line(line)

    def _conclude(self, run: Run, command: Command, exit_code: int, seconds: float) -> CommandError | None:
        self._last_seconds = seconds
        self.log.flush()
        if exit_code and run.check:
            self.log_exit(command.text, exit_code)
            return CommandError(command.text, exit_code)
        if exit_code or seconds >= 1:
            self.log.line(f"# status {exit_code} after {seconds:.1f} s")
        return None

    def log_exit(self, command: str, exit_code: int) -> None:
        first_line = command.strip().partition("\n")[0]
        self.log.line(f"== exit {exit_code} after {self._last_seconds:.1f} s: {first_line}")

    def run(self, run: Run, also_to: Sink | None = None) -> Completed:
        tail = Tail()
        sinks: list[Sink] = [self.log.write, tail, *([also_to] if also_to else [])]
        with with_cores(self._command(run), run, self.link, self.settings, self.scratch) as command:
            self._announce(run, command)
            started = time.monotonic()
            exit_code = self._launcher.run(command, lambda data: [sink(data) for sink in sinks])
        if error := self._conclude(run, command, exit_code, time.monotonic() - started):
            raise error
        return Completed(exit_code, tail.text)

    def probe(self, probe: Probe) -> str | None:
        text = with_numbers(probe.command, self.settings.jobs, self.settings)
        answer = Tail()
        with TemporaryFile(dir=self.scratch) as errors:
            command = self._command(Run(text, probe.cwd, probe.env))
            exit_code = self._launcher.run(command, answer, errors_to=errors.fileno())
            if exit_code:
                errors.seek(0)
                last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                self.log.line(f"# no answer (status {exit_code}): {last_line}")
        return None if exit_code else answer.text.strip()

    def run_together(self, runs: tuple[Run, ...]) -> list[Completed]:
        """Each runs to its end, so that one look at the log shows all that failed."""
        commands = [self._command(run) for run in runs]
        commands = [replace(each, text=with_numbers(each.text, 1, self.settings)) for each in commands]
        results = self._on_free_cores(commands) if len(runs) > 1 else list(map(self._capture, commands))
        errors = []
        for run, command, (completed, seconds) in zip(runs, commands, results, strict=True):
            self._announce(run, command)
            self.log.write(completed.output.encode())
            errors.append(self._conclude(run, command, completed.exit_code, seconds))
        if error := next(filter(None, errors), None):
            raise error
        return [completed for completed, _ in results]

    def _capture(self, command: Command) -> tuple[Completed, float]:
        tail, started = Tail(), time.monotonic()
        exit_code = self._launcher.run(command, tail)
        return Completed(exit_code, tail.text), time.monotonic() - started

    def _on_free_cores(self, commands: list[Command]) -> list[tuple[Completed, float]]:
        """As make does it: one command runs on the build's own core, and each further one needs a token."""
        most = min(len(commands), self.settings.jobs)
        own_core, own_core_back = os.pipe()
        os.write(own_core_back, b"+")
        futures: list[Future[tuple[Completed, float]]] = []
        with self.link.jobserver(most, self.scratch) as jobs, ThreadPoolExecutor(most) as threads:
            os.set_blocking(jobs.take, False)
            for command in commands:
                back = own_core_back if _take_token(own_core, jobs.take) == own_core else jobs.give_back
                futures.append(threads.submit(self._capture_and_return, command, back))
        os.close(own_core)
        os.close(own_core_back)
        return [future.result() for future in futures]

    def _capture_and_return(self, command: Command, token_pipe: int) -> tuple[Completed, float]:
        try:
            return self._capture(command)
        finally:
            os.write(token_pipe, b"+")


def _take_token(*pipes: int) -> int:
    while True:
        pipe = select.select(pipes, [], [])[0][0]
        try:
            os.read(pipe, 1)
        except BlockingIOError:  # the scheduler took it back
            continue
        return pipe
