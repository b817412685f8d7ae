"""Where a graph of tasks can run."""

from msgspec import Struct

from stoker.settings import Settings


class Backend(Struct, frozen=True):
    title: str
    is_remote: bool = False  # its tasks run on other machines, with other hardware, and outlive this process
    probe: tuple[str, ...] = ()  # a command that works if it can be used from here
    launcher: str = ""  # starts the several processes of one task, each with {cores}


BACKENDS = {
    "local": Backend("this machine"),
    "slurm": Backend(
        "Slurm", is_remote=True, probe=("scontrol", "ping"), launcher="srun --kill-on-bad-exit --cpus-per-task={cores}"
    ),
}


def backend_of(settings: Settings) -> Backend:
    return BACKENDS[settings.backend]
