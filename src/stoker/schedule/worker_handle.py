"""The scheduler's side of one worker process."""

import socket
from contextlib import suppress

from msgspec.structs import replace

from stoker.schedule.channel import Channel, Message, Order
from stoker.schedule.events import Outcome
from stoker.schedule.nursery import Nursery
from stoker.schedule.pool import Holding
from stoker.system.processes import signal_name


class WorkerHandle:
    def __init__(self, nursery: Nursery, holding: Holding, order: Order, started: float) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = nursery.start(order.entry, theirs)
        self._nursery = nursery
        self.channel = Channel(ours)
        self.holding = holding
        self.task = holding.task
        self.started = started
        self.outcome: Outcome | None = None
        self._stopped_as: Outcome | None = None
        self.send(order)

    def send(self, message: Message) -> None:
        with suppress(OSError):  # it died, which the next read shows
            self.channel.send(message)

    def stop(self, outcome: Outcome) -> None:
        if self._stopped_as is None:
            self._stopped_as = outcome
            self._nursery.stop(self._process)

    def result(self) -> Outcome:
        self.channel.connection.close()
        status = self._nursery.wait(self._process)
        if self._stopped_as and (self.outcome is None or self.outcome.state == "cancelled"):
            return replace(self.outcome or self._stopped_as, state=self._stopped_as.state, cause=self._stopped_as.cause)
        ending = f"was killed by {signal_name(-status)}" if status and status < 0 else "ended without a result"
        return self.outcome or Outcome("failed", f"its worker process {ending}")
