"""Workers are forked from one process that has imported what they need, which saves a fifth of a second for each.

The scheduler cannot be that process, since it has threads. The nursery ends when the scheduler's socket closes, for
whatever reason, and that tells its workers to stop.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from stoker.errors import StokerError

if TYPE_CHECKING:
    from stoker.schedule.worker import Entry

MESSAGE_BYTES = 1024


class Nursery:
    """The scheduler's side."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # A session of its own keeps Ctrl-C from the workers, so that they are stopped in an orderly way.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "stoker.schedule.nursery", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def _ask(self, request: str, *descriptors: int) -> int | None:
        with suppress(OSError, ValueError):
            socket.send_fds(self._socket, [request.encode()], descriptors)
            return int(self._socket.recv(MESSAGE_BYTES))
        return None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def process(self) -> int:
        return self._process.pid

    def start(self, entry: str, connection: socket.socket) -> int:
        """The process that will call `entry`, a `module:function`."""
        if (process := self._ask(f"start {entry}", connection.fileno())) is None:
            raise StokerError("the process that starts workers has died")
        return process

    def stop(self, worker: int) -> None:
        self._ask(f"stop {worker}")

    def wait(self, worker: int) -> int | None:
        """Its exit code, unless the nursery has died."""
        return self._ask(f"wait {worker}")

    def close(self) -> None:
        self._socket.close()
        self._process.wait()


@cache
def _load(entry: str) -> "Entry":
    name, _, function = entry.partition(":")
    module = import_module(name)
    getattr(module, "warm_up", lambda: None)()
    gc.freeze()  # or each worker's first collection would copy every page
    loaded: Entry = getattr(module, function)
    return loaded


def _fork_worker(entry: "Entry", descriptor: int, requests: socket.socket) -> int:
    from stoker.schedule.worker import work

    nursery = os.getpid()
    os.set_inheritable(descriptor, False)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # until the worker can answer it
    if (worker := os.fork()) == 0:
        try:
            requests.close()
            with socket.socket(fileno=descriptor) as connection:
                work(entry, connection, nursery)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    os.close(descriptor)
    return worker


def _serve(requests: socket.socket) -> None:
    while True:
        request, descriptors, _, _ = socket.recv_fds(requests, MESSAGE_BYTES, 1)
        match request.decode().split():
            case ["start", entry]:
                answer = _fork_worker(_load(entry), descriptors[0], requests)
            case ["stop", worker]:
                os.kill(answer := int(worker), signal.SIGTERM)
            case ["wait", worker]:
                answer = os.waitstatus_to_exitcode(os.waitpid(int(worker), 0)[1])
            case _:
                return
        requests.send(b"%d" % answer)


if __name__ == "__main__":
    with suppress(OSError), open("/proc/self/autogroup", "w") as autogroup:
        autogroup.write(str(os.nice(0)))  # or the new session would undo `nice stoker`
    with suppress(ConnectionError), socket.socket(fileno=int(sys.argv[1])) as scheduler:
        _serve(scheduler)
    os._exit(0)
