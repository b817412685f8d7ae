"""The process that carries out one task."""

import signal
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress

from stoker.errors import StokerError
from stoker.schedule.channel import Channel, Done, Order
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink
from stoker.system.sandbox import Stopped, stop_when_told

Entry = Callable[[bytes, SchedulerLink], Outcome]


def work(entry: Entry, connection: socket.socket, parent: int) -> None:
    channel = Channel(connection)
    try:
        stop_when_told(parent)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        order = channel.wait()
        assert isinstance(order, Order)
        outcome = entry(order.payload, SchedulerLink(channel))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except Stopped:
        outcome = Outcome("cancelled", "it was told to stop")
    except (StokerError, OSError) as error:
        outcome = Outcome.of(error)
    except Exception:
        outcome = Outcome("failed", f"a bug in stoker:\n{traceback.format_exc()}")
    with suppress(OSError):
        channel.send(Done(outcome))
