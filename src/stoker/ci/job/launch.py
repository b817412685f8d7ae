"""Run a job's command: once, or as several processes that find each other."""

import os
import shlex
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from stoker.ci.assignment import Assignment
from stoker.ci.model import SHARD_COUNT_VARIABLE, SHARD_VARIABLE
from stoker.ci.state.folder import PIPELINE_MARK
from stoker.execute.environment import Catalogue
from stoker.execute.log import Log
from stoker.schedule.backends import backend_of
from stoker.store.prefix import Store
from stoker.system.launcher import Command, Launcher
from stoker.system.secrets import SecretFilter

OF_AN_OUTER_MAKE = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
RANKS_FROM_SLURM = "export RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID\n"


def environment(assignment: Assignment) -> dict[str, str]:
    """The caller's, unlike a build's: a pipeline runs the tools that its user has set up."""
    job, cores = assignment.job, str(assignment.job.cores)
    env = {name: value for name, value in os.environ.items() if name not in OF_AN_OUTER_MAKE}
    if assignment.modules:
        env = Catalogue(Store(assignment.settings)).environment(env, assignment.modules)
    env |= dict.fromkeys(("CORES", "CMAKE_BUILD_PARALLEL_LEVEL", "OMP_NUM_THREADS"), cores)
    env |= {
        "MAKEFLAGS": f"-j{cores}",
        "JOB_NAME": job.name,
        PIPELINE_MARK: str(assignment.root),
        "PWD": str(assignment.root),
    }
    if SHARD_VARIABLE in job.env:
        env.setdefault(SHARD_COUNT_VARIABLE, "1")
    if job.shard:
        env[SHARD_COUNT_VARIABLE] = str(job.shard.count)
    if assignment.gpus is not None:
        env["CUDA_VISIBLE_DEVICES"] = ",".join(assignment.gpus)
    return env | job.env


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Launch:
    def __init__(self, assignment: Assignment, log: Log, scratch: Path) -> None:
        self.assignment = assignment
        self.log = log
        self.scratch = scratch
        self.env = environment(assignment)
        self._launcher = Launcher()
        self._runs = 0
        self._seconds = 0.0

    def _script(self, command: str, prelude: str = "") -> str:
        """A file, since the list of changed files may be longer than one argument can be."""
        files = " ".join(shlex.quote(_as_argument(os.fsdecode(path))) for path in self.assignment.changed)
        script = self.scratch / f"command-{self._runs}"
        script.write_bytes(os.fsencode(f"set -eo pipefail; set -- {files}; {prelude}{command}\n"))
        return f"bash {shlex.quote(str(script))}"

    @property
    def next_output(self) -> Path:
        return self.scratch / f"output-{self._runs + 1}.log"

    def __call__(self, command: str, steered: str = "", more: dict[str, str] | None = None) -> tuple[int, Path]:
        """The exit status, and a file with the output. `steered` runs in the command's place, with `more` variables."""
        job, output = self.assignment.job, self.next_output
        self._runs += 1
        self.log.line(f"$ {command}")
        command = steered or command
        started = time.monotonic()
        env = (self.env | (more or {})) | (
            {"WORLD_SIZE": str(job.processes), "MASTER_PORT": str(_free_port())} if job.processes > 1 else {}
        )
        if job.processes == 1:
            status = self._one(f"exec {self._script(command)}", env, output, self.log)
        elif launcher := backend_of(self.assignment.settings).launcher:
            text = f"{launcher.format(cores=job.cores)} {self._script(command, RANKS_FROM_SLURM)}"
            status = self._one(text, env | {"MASTER_ADDR": os.uname().nodename}, output, self.log)
        else:
            status, output = self._several(f"exec {self._script(command)}", env | {"MASTER_ADDR": "127.0.0.1"})
        self._seconds = time.monotonic() - started
        return status, output

    def log_exit(self, command: str, status: int) -> None:
        self.log.line(f"== exit {status} after {self._seconds:.1f} s: {command.splitlines()[0]}")

    def _one(self, text: str, env: dict[str, str], output: Path, log: Log | None) -> int:
        """The output loses its secrets on the way, as test results and the history are read from it."""
        with output.open("wb", buffering=0) as file:
            sinks = [file.write, *([log.write] if log else [])]
            hidden = SecretFilter(self.log.secrets, lambda data: [sink(data) for sink in sinks])
            status = self._launcher.run(Command(text, self.assignment.root, env), hidden.write)
            hidden.flush()
        if log:
            log.flush()
        return status

    def _several(self, text: str, env: dict[str, str]) -> tuple[int, Path]:
        """The first process to fail decides, as its peers may wait for it for ever. They end with the job."""
        outputs = [_process_output(self.scratch, rank) for rank in range(self.assignment.job.processes)]
        ended: SimpleQueue[tuple[int, int]] = SimpleQueue()

        def run(rank: int) -> None:
            status = 127
            try:
                status = self._one(text, env | dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)), outputs[rank], None)
            finally:
                ended.put((rank, status))

        for rank in range(len(outputs)):
            outputs[rank].touch()
            threading.Thread(target=run, args=(rank,), daemon=True).start()
        decisive, status = next((end for end in (ended.get() for _ in outputs) if end[1]), (0, 0))
        log_processes(self.scratch, len(outputs), self.log, last=decisive if status else None)
        return status, outputs[decisive]


def _process_output(scratch: Path, rank: int) -> Path:
    return scratch / f"process-{rank}.log"


def log_processes(scratch: Path, count: int, log: Log, last: int | None = None) -> None:
    """One after the other, since mixed lines are hard to read."""
    for rank in sorted(range(count), key=lambda rank: rank == last):
        with suppress(FileNotFoundError), _process_output(scratch, rank).open("rb") as file:
            log.line(f"# process {rank} of {count}")
            for chunk in iter(lambda: file.read(2**20), b""):
                log.write(chunk)
            log.flush()


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
