"""Run a function in a child process, and watch what the commands that it starts do to files."""

import os
import select
import signal
import socket
import stat
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from glob import iglob
from typing import NoReturn, Protocol

from stoker.errors import StokerError
from stoker.system import linux
from stoker.system.tracing import seccomp
from stoker.system.tracing.trace import Trace, Tracer

# They trace through seccomp themselves, and the kernel gives each call to one filter only.
_TRACERS = (b"proot", b"rr")
Vet = Callable[[seccomp.FileCall], None]


class UnwatchableError(Exception):
    """A program was about to start that does not work while it is watched."""

    def __init__(self, program: bytes, trace: Trace) -> None:
        super().__init__(os.fsdecode(program))
        self.trace = trace  # up to then


class WriteObserver(Protocol):
    """Hears of writes before they happen."""

    def begin(self) -> None:
        """From now on it misses none."""

    def add(self, location: bytes) -> None: ...


def watch(
    work: Callable[[], bytes], observer: WriteObserver, *, listen: bool, vet: Vet | None = None
) -> tuple[bytes, Trace]:
    """The result of `work`, with its trace. Without `listen`, that tells only what is unfinished.

    `vet` sees each call first. If it raises, the call never happens.

    Call it where nothing else has children, and end those that are left: unanswered, they can open no file.
    """
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)  # some kernels let only an ancestor read a process's memory
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        ours.close()
        _work_and_exit(work, theirs, listen)
    theirs.close()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no orphan stays a zombie
    tracer = Tracer(observer.add)
    with ours, ours.makefile("rb") as answer:
        if descriptors := socket.recv_fds(ours, 1, 1)[1]:
            observer.begin()
            _serve(seccomp.Listener(descriptors[0]), tracer, child, ours, vet)
        else:
            tracer.trace.is_complete = False
        result = answer.read()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or the child's CPU time would be lost, as to `time`
    if not result:
        raise StokerError("the process that ran it was killed or crashed")
    if _has_orphans(child):
        alive = {path for path, process in tracer.writers.items() if os.path.exists(f"/proc/{process}")}
        tracer.trace.unfinished = alive.union(_open_for_writing())
    return result, tracer.trace


def _work_and_exit(work: Callable[[], bytes], parent: socket.socket, listen: bool) -> NoReturn:
    try:
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        listener = seccomp.listen() if listen else None
        if listener is None:
            parent.send(b"-")
        else:
            socket.send_fds(parent, [b"+"], [listener])
            os.close(listener)
        parent.sendall(work())
        parent.shutdown(socket.SHUT_WR)
        with suppress(OSError):
            parent.recv(1)  # until the parent is ready to wait for this process
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve(listener: seccomp.Listener, tracer: Tracer, child: int, answer: socket.socket, vet: Vet | None) -> None:
    """Until the child has its answer."""
    poll = select.poll()
    poll.register(listener.descriptor, select.POLLIN)
    poll.register(answer, select.POLLIN)
    while poll.poll() == [(listener.descriptor, select.POLLIN)]:
        try:
            if call := listener.receive(ignored=child):
                if vet:
                    vet(call)
                if call.effect == "run" and is_unwatchable(call.path):
                    os.kill(child, signal.SIGKILL)  # or it would take the failure to come for the job's
                    raise UnwatchableError(call.path, tracer.trace)
                tracer.take(call)
        except seccomp.UnreadableCallError:
            tracer.trace.is_complete = False
        listener.release()


def is_unwatchable(program: bytes) -> bool:
    """The kernel gives a watched user's set-uid program no privileges."""
    if os.path.basename(program) in _TRACERS:
        return os.path.isfile(program)
    return os.geteuid() != 0 and _grants_privileges(program)


def _grants_privileges(program: bytes) -> bool:
    with suppress(OSError):
        return bool(
            os.stat(program).st_mode & (stat.S_ISUID | stat.S_ISGID) or os.getxattr(program, "security.capability")
        )
    return False


def _has_orphans(child: int) -> bool:
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def _open_for_writing() -> Iterator[bytes]:
    for link in iglob(b"/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.lstat(link).st_mode & stat.S_IWUSR:
                yield os.readlink(link)
