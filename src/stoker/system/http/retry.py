"""How a transfer fails, when it is tried again, and after how long."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec import Struct

from stoker.errors import StokerError

Result = TypeVar("Result")

_NEXT_TO_NOTHING = 4096  # bytes


class Patience(Struct, frozen=True):
    attempts: int = 5  # in a row without progress
    first_delay: float = 0.5  # doubles each time
    longest_delay: float = 120.0  # a server that asks for more is given up
    timeout: float = 20.0  # of silence, or of next to nothing


class CancelledError(StokerError):
    def __init__(self) -> None:
        super().__init__("the download was cancelled")


class TransferError(Exception):
    """This URL does not do what was asked. `status` is that of the server's answer, if it is to blame."""

    def __init__(self, cause: str, *, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class TransientError(TransferError):
    """It may work in a moment."""

    def __init__(self, cause: str, *, status: int | None = None, wait: float = 0.0) -> None:
        super().__init__(cause, status=status)
        self.wait = wait


class StalledError(TransientError):
    """The server keeps us waiting. Each try at it is slow, so it gets few."""


class UnreachableError(StalledError):
    """The host takes no connection or never answers, which seldom mends within seconds."""


class Attempts:
    """Counts the failures of one transfer."""

    def __init__(self, patience: Patience, cancelled: threading.Event) -> None:
        self._patience = patience
        self._cancelled = cancelled
        self._failures = self._stalls = self._furthest = 0

    def run(self, attempt: Callable[[], Result], reached: Callable[[], int] = lambda: 0) -> Result:
        """`reached` tells how many bytes are safe after a failure."""
        while True:
            try:
                return attempt()
            except TransientError as error:
                self.pause_after(error, reached())

    def pause_after(self, error: TransientError, reached: int) -> None:
        """Returns when it is time to try again, or raises. Only getting further than ever before is progress."""
        is_stall = isinstance(error, StalledError)
        if reached > self._furthest + (_NEXT_TO_NOTHING if is_stall else 0):
            self._failures = self._stalls = 0
        self._furthest = max(self._furthest, reached)
        self._failures += 1
        self._stalls += is_stall
        if self._failures >= self._patience.attempts or self._stalls >= 2:
            raise type(error)(f"{error} (tried {self._failures} times)", status=error.status) from None
        if error.wait > self._patience.longest_delay:
            raise TransferError(f"{error}, and the server asks to wait {error.wait:.0f} s", status=error.status)
        delay = self._patience.first_delay * 2 ** (self._failures - 1) * random.uniform(0.75, 1.25)
        if self._cancelled.wait(max(delay, error.wait)):
            raise CancelledError


def watched(chunks: Iterable[bytes], patience: Patience, cancelled: threading.Event) -> Iterator[bytes]:
    """The same chunks, until the user cancels or they dwindle to a trickle, which no socket's time-out ends."""
    waited, received, asked = 0.0, 0, time.monotonic()
    for chunk in chunks:
        waited, received = waited + time.monotonic() - asked, received + len(chunk)
        if cancelled.is_set():
            raise CancelledError
        if received >= _NEXT_TO_NOTHING:
            waited, received = 0.0, 0
        elif waited > patience.timeout:
            raise StalledError(f"the server has stalled: {received} bytes came in {waited:.0f} s")
        yield chunk
        asked = time.monotonic()


def seconds_to_wait(retry_after: str) -> float:
    from email.utils import mktime_tz, parsedate_tz

    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return mktime_tz(date) - time.time() if date else 0.0
    except (ValueError, OverflowError):
        return 0.0
