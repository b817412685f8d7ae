"""A worker's side of the scheduler: saying what it does, and borrowing cores."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from stoker.schedule.channel import Channel, Doing, Granted, Keep, Serve, Want


class Jobserver(Struct, frozen=True):
    take: int  # descriptors
    give_back: int


class SchedulerLink:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._is_aside = False

    def doing(self, text: str) -> None:
        self.channel.send(Doing(text))

    def announce(self, text: str) -> None:
        """A long wait that the user would not expect gets a line of its own."""
        self.channel.send(Doing(text, waiting=True))

    def step_aside(self, waiting_for: str) -> None:
        """Give up even the task's own core, while it waits for another process."""
        self._is_aside = True
        self.keep(0)
        self.channel.send(Doing(f"waiting for {waiting_for}", waiting=True))

    def step_back_in(self) -> None:
        if self._is_aside:
            self._is_aside = False
            self.want(1)

    def want(self, most: int) -> int:
        self.channel.send(Want(most))
        answer = self.channel.wait()
        assert isinstance(answer, Granted)
        return answer.cores

    def keep(self, cores: int) -> None:
        with suppress(OSError):
            self.channel.send(Keep(cores))

    @contextmanager
    def share(self, most: int) -> Iterator[int]:
        """Hold a fixed number of cores, for a tool that cannot join a jobserver."""
        try:
            yield self.want(most)
        finally:
            self.keep(1)

    @contextmanager
    def jobserver(self, most: int, folder: Path) -> Iterator[Jobserver]:
        """A jobserver of this command's own, so that no token is lost when it is killed."""
        with ExitStack() as stack:
            pipes = Path(stack.enter_context(TemporaryDirectory(dir=folder, prefix="jobs-")))
            offers, returns = pipes / "offers", pipes / "returns"
            descriptors = []
            for fifo in (offers, returns):
                os.mkfifo(fifo, 0o600)
                descriptors.append(os.open(fifo, os.O_RDWR))
                stack.callback(os.close, descriptors[-1])
            stack.callback(self.keep, 1)
            self.channel.send(Serve(str(offers), str(returns), most))
            yield Jobserver(*descriptors)
