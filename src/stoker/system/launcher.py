"""Start one shell command and follow its output."""

import os
import re
import select
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from msgspec import Struct

from stoker.errors import StokerError
from stoker.system.loopback import leave_network

KEPT_OUTPUT_BYTES = 2**20
PROMPT_BYTES = 4096
POLL_SECONDS = 0.2
UNANSWERED_PROMPT_SECONDS = 1200

Sink = Callable[[bytes], object]


class Command(Struct, frozen=True):
    text: str
    cwd: Path
    env: Mapping[str, str]
    offline: bool = False
    stdin: str | None = None
    replies: Sequence[tuple[str, str]] = ()
    descriptors: tuple[int, ...] = ()


class Launcher:
    """Network namespaces belong to threads, so one thread leaves the network and starts what must stay offline."""

    def __init__(self) -> None:
        self._offline_thread = ThreadPoolExecutor(1, initializer=leave_network)

    def run(self, command: Command, output: Sink, *, errors_to: int | None = None) -> int:
        """The exit code, which is negative for a signal."""
        if not command.cwd.is_dir():
            raise StokerError(f"cannot run `{command.text}` in {command.cwd}: there is no such folder")
        reader, writer = os.openpty() if command.replies else os.pipe()
        with ExitStack() as stack:
            stack.callback(os.close, writer)
            source: Any = writer if command.replies else subprocess.DEVNULL
            if command.stdin is not None:
                source = stack.enter_context(TemporaryFile())
                source.write(command.stdin.encode())
                source.seek(0)

            def start() -> subprocess.Popen[bytes]:
                return subprocess.Popen(
                    ["/bin/bash", "-c", command.text],
                    cwd=command.cwd,
                    env=command.env,
                    stdin=source,
                    stdout=writer,
                    stderr=writer if errors_to is None else errors_to,
                    pass_fds=command.descriptors,
                    process_group=0,  # a script's `kill 0` must not reach stoker
                )

            process = self._offline_thread.submit(start).result() if command.offline else start()
        if command.replies:
            _follow(process, reader, _Dialogue(command.replies, reader, output), UNANSWERED_PROMPT_SECONDS)
        else:
            _follow(process, reader, output, None)
        return process.wait()


class _Dialogue:
    def __init__(self, replies: Sequence[tuple[str, str]], terminal: int, output: Sink) -> None:
        self.replies = [(re.compile(rf"(?:{prompt})\s*\Z"), reply) for prompt, reply in replies]
        self.terminal = terminal
        self.output = output
        self.unanswered = ""

    def __call__(self, data: bytes) -> None:
        self.output(data)
        self.unanswered = (self.unanswered + data.decode(errors="replace"))[-PROMPT_BYTES:]
        for prompt, reply in self.replies:
            if found := prompt.search(self.unanswered):
                self.unanswered = ""
                os.write(self.terminal, f"{found.expand(reply) if prompt.groupindex else reply}\n".encode())
                return


def _read(pipe: int) -> bytes:
    try:
        return os.read(pipe, 2**20)
    except OSError:  # a terminal's way of saying that it is closed
        return b""


def _follow(process: subprocess.Popen[bytes], pipe: int, output: Sink, patience: float | None) -> None:
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    heard = time.monotonic()
    while True:
        ended = process.poll() is not None
        if poll.poll(0 if ended else 1000 * POLL_SECONDS):
            if not (data := _read(pipe)):
                os.close(pipe)
                return
            output(data)
            heard = time.monotonic()
        elif patience and time.monotonic() - heard > patience:
            raise StokerError(f"the command has waited {patience:g} s at a prompt for which there is no answer")
        if ended:
            _hand_over(pipe, poll, output)
            return


def _hand_over(pipe: int, poll: select.poll, output: Sink) -> None:
    """The command is over, but a server that it started may keep the pipe, and would die if it were closed."""
    for _ in range(64):
        if not poll.poll(0):
            break
        if not (data := _read(pipe)):
            os.close(pipe)
            return
        output(data)

    def discard() -> None:
        while _read(pipe):
            pass
        with suppress(OSError):
            os.close(pipe)

    threading.Thread(target=discard, daemon=True).start()


class Tail:
    """The end of what a command printed."""

    def __init__(self, limit: int = KEPT_OUTPUT_BYTES) -> None:
        self.limit = limit
        self._data = bytearray()

    def __call__(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > 2 * self.limit:
            del self._data[: -self.limit]

    @property
    def text(self) -> str:
        return self._data[-self.limit :].decode(errors="replace")
