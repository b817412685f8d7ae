"""Where a graph of tasks can run."""

from msgspec import Struct

from stoker.settings import Settings


class Backend(Struct, frozen=True):
    title: str
    is_remote: bool = False  # its tasks run on other machines, with other hardware, and outlive this process
    programs: tuple[str, ...] = ()  # which must be on PATH
    launcher: str | None = None  # starts the several processes of one task


BACKENDS = {
    "local": Backend("this machine"),
    "slurm": Backend("Slurm", is_remote=True, programs=("sbatch", "squeue", "scontrol", "scancel"), launcher="srun"),
}


def backend_of(settings: Settings) -> Backend:
    return BACKENDS[settings.backend]
