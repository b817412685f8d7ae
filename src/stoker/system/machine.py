"""How much of this machine a process may use: CPU affinity and control groups have a say."""

import math
import os
import pwd
from collections.abc import Iterator
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _cgroups(controller: str, root: Path, membership: Path) -> Iterator[Path]:
    """This process's control group and its ancestors, in version 2 or 1; a limit on any of them holds."""
    for line in _text(membership).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top = root / controller if controllers else root
            relative = Path(group.lstrip("/"))
            yield from (top / folder for folder in (relative, *relative.parents))


def usable_cores(root: Path = CGROUP_ROOT, membership: Path = OWN_CGROUPS) -> int:
    cores = len(os.sched_getaffinity(0))
    for group in _cgroups("cpu", root, membership):
        words = _text(group / "cpu.max").split() or [_text(group / f"cpu.cfs_{f}_us") for f in ("quota", "period")]
        if all(word.isdigit() for word in words):
            cores = min(cores, math.ceil(int(words[0]) / int(words[1])))
    return max(cores, 1)


def _counter(path: Path, name: str) -> int | None:
    """A value from a file with a name and a number on each line."""
    return next((int(words[1]) for line in _text(path).splitlines() if (words := line.split())[0] == name), None)


def _memory_limits(root: Path, membership: Path) -> Iterator[tuple[Path, int]]:
    for group in _cgroups("memory", root, membership):
        limit = _text(group / "memory.max") or _text(group / "memory.limit_in_bytes")
        if limit.isdigit():
            yield group, int(limit)


def usable_memory(root: Path = CGROUP_ROOT, membership: Path = OWN_CGROUPS) -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(limit for _, limit in _memory_limits(root, membership))])


def free_memory(root: Path = CGROUP_ROOT, membership: Path = OWN_CGROUPS) -> int:
    """The bytes that new processes can have. File caches count as free, as the kernel drops them first."""
    free = [(_counter(Path("/proc/meminfo"), "MemAvailable:") or 0) * 1024 or usable_memory(root, membership)]
    for group, limit in _memory_limits(root, membership):
        statistics = group / "memory.stat"
        free.append(limit - (_counter(statistics, "anon") or _counter(statistics, "total_rss") or 0))
    return min(free)


def out_of_memory_kills(root: Path = CGROUP_ROOT, membership: Path = OWN_CGROUPS) -> int:
    """How many processes the kernel has killed for memory in this control group, or else on this machine."""
    for group in _cgroups("memory", root, membership):
        for file in ("memory.events", "memory.oom_control"):
            if (kills := _counter(group / file, "oom_kill")) is not None:
                return kills
    return _counter(Path("/proc/vmstat"), "oom_kill") or 0


def user_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def is_installed(program: str) -> bool:
    """By its path, or on PATH. `shutil.which` would import three compression libraries for this."""
    paths = [program] if "/" in program else (os.path.join(folder, program) for folder in os.get_exec_path())
    return any(os.access(path, os.X_OK) and not os.path.isdir(path) for path in paths)


def usable_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    allotted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allotted is not None:
        return [gpu for gpu in map(str.strip, allotted.split(",")) if gpu and not gpu.startswith(("-", "NoDev"))]
    return [str(number) for number, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]
