"""Run a function in a child process, such that nothing that it starts outlives it or its caller.

    caller -> guardian -> init of a PID namespace, if there is one -> the function -> its commands

The guardian adopts every orphan, and kills them all when the function returns or the caller dies. Being a fork, it
holds the caller's locks until then.
"""

import os
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from stoker.errors import StokerError
from stoker.system import linux, namespaces, processes
from stoker.system.namespaces import Isolation


class Stopped(BaseException):
    """The process was told to stop."""


def stop_when_told(parent: int) -> None:
    """Raise `Stopped`, once, on SIGTERM or when the parent dies."""

    def stop(_number: int, _frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise Stopped

    signal.signal(signal.SIGTERM, stop)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)  # `&` and nohup ignore them, and test suites would inherit that
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        stop(signal.SIGTERM, None)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Put off `Stopped` until the block is over."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def last_step() -> Iterator[None]:
    """Once the block has succeeded it is too late to stop, and the outcome must say that the work is done."""
    with undisturbed():
        yield
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


def confine(work: Callable[[], bytes], isolation: Isolation, overlay: tuple[Path, Path] | None = None) -> bytes:
    """The result of `work`. With `overlay`, it sees the first folder at the path of the second."""
    reader, writer = os.pipe()
    caller = os.getpid()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    guardian = os.fork()
    if guardian == 0:
        os.close(reader)
        _exit_with(lambda: _guard(caller, lambda: _deliver(work, writer), isolation, overlay))
    os.close(writer)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        with open(reader, "rb") as pipe:
            result = pipe.read()
    except BaseException:
        os.kill(guardian, signal.SIGTERM)
        raise
    finally:
        status = os.waitstatus_to_exitcode(os.waitpid(guardian, 0)[1])
    if status:
        raise StokerError(f"the process that ran it was killed or crashed (status {status})")
    return result


def _exit_with(function: Callable[[], int]) -> NoReturn:
    status = 1
    try:
        status = function()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _deliver(work: Callable[[], bytes], writer: int) -> int:
    with open(writer, "wb") as pipe:
        pipe.write(work())
    return 0


def _guard(caller: int, work: Callable[[], int], isolation: Isolation, overlay: tuple[Path, Path] | None) -> int:
    if isolation.mount:
        namespaces.enter_mount_namespace()
    if overlay:
        namespaces.bind(*overlay)
    if isolation.pid:
        linux.unshare(linux.CLONE_NEWPID)
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
    stop_when_told(caller)  # after the namespaces, since new credentials clear the death signal
    child = _fork(lambda: _be_init(work) if isolation.pid else work())
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        status = _reap_until(child)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except Stopped:
        status = 128 + signal.SIGTERM
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
    if isolation.pid:
        with suppress(ChildProcessError):
            os.waitpid(child, 0)  # the kernel ends the namespace's processes before its init
    else:
        _kill_children()
    return status


def _fork(function: Callable[[], int]) -> int:
    child = os.fork()
    if child == 0:
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        _exit_with(function)
    return child


def _be_init(work: Callable[[], int]) -> int:
    namespaces.mount_own_proc()
    return _reap_until(_fork(work))


def _reap_until(child: int) -> int:
    while True:
        process, status = os.wait()
        if process == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def _kill_children() -> None:
    """Each round makes orphans of the next generation, which this process adopts."""
    while True:
        for process in processes.children():
            os.kill(process, signal.SIGKILL)
        try:
            os.wait()
        except ChildProcessError:
            return
