"""Find a build's processes through /proc."""

import os
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BUILD_MARK = "STOKER_BUILD"  # every command of a build has the install folder in this variable
KILL_ROUNDS = 200


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:  # the real-time signals have no names
        return f"signal {number}"


def _process_files(name: str) -> Iterator[tuple[int, bytes]]:
    for entry in os.listdir("/proc"):
        if entry.isdigit():
            with suppress(OSError):
                yield int(entry), Path("/proc", entry, name).read_bytes()


def _parents() -> dict[int, int]:
    statuses = ((process, status.rpartition(b")")[2].split()) for process, status in _process_files("stat"))
    return {process: int(fields[1]) for process, fields in statuses if fields}


def children() -> list[int]:
    return [process for process, parent in _parents().items() if parent == os.getpid()]


def _commands_below(ancestor: int) -> set[int]:
    """Its descendants, less those that are mere forks of it."""
    parents, words = _parents(), dict(_process_files("cmdline"))
    family = {ancestor}
    while next_ones := {process for process, parent in parents.items() if parent in family} - family:
        family |= next_ones
    return {process for process in family if words.get(process) != words.get(ancestor)}


@contextmanager
def commands_paused(ancestor: int) -> Iterator[None]:
    """Its own forks go on, so that they can still end the commands if the caller is killed meanwhile."""
    paused: set[int] = set()
    try:
        while running := _commands_below(ancestor) - paused:
            paused |= running
            _send(signal.SIGSTOP, running)
        yield
    finally:
        _send(signal.SIGCONT, paused)


def end_commands() -> None:
    """Kill all that this process has started. They stop first, so that none is orphaned out of sight."""
    with commands_paused(os.getpid()):
        _send(signal.SIGKILL, _commands_below(os.getpid()))


def _send(number: int, processes: Iterable[int]) -> None:
    for process in processes:
        with suppress(OSError):
            os.kill(process, number)


def end_orphans(install_dir: Path) -> None:
    """Kill what is left of a build whose guardian was killed too. The caller holds the install's lock."""
    mark = b"\0" + os.fsencode(f"{BUILD_MARK}={install_dir}") + b"\0"
    for _ in range(KILL_ROUNDS):
        marked = [process for process, environment in _process_files("environ") if mark in b"\0" + environment]
        if not marked:
            return
        _send(signal.SIGKILL, marked)
