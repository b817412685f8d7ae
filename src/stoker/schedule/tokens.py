"""The scheduler's side of one command's GNU make jobserver."""

import os

OFFER_SECONDS = 0.02  # a tool that wants a token takes it far sooner
REST_SECONDS = 0.1


class Tokens:
    """Learns a command's demand by offering tokens, and taking back those that stay in the pipe."""

    def __init__(self, offers: str, returns: str, most: int) -> None:
        self.most = most
        self.offers = os.open(offers, os.O_RDWR | os.O_NONBLOCK)
        self.returns = os.open(returns, os.O_RDWR | os.O_NONBLOCK)
        self.lent = 0
        self._offered_at: float | None = None
        self._rests_until = 0.0

    def room(self, now: float) -> int:
        """How many more tokens are worth offering."""
        return 0 if now < self._rests_until else self.most - 1 - self.lent

    def offer(self, count: int, now: float) -> None:
        self.lent += os.write(self.offers, b"+" * count)
        self._offered_at = now

    def collect(self, now: float) -> None:
        self._drain(self.returns)
        if self._offered_at is None or now - self._offered_at >= OFFER_SECONDS:
            self._offered_at = None
            if self._drain(self.offers):
                self._rests_until = now + REST_SECONDS

    def _drain(self, pipe: int) -> int:
        try:
            count = len(os.read(pipe, 65536))
        except BlockingIOError:
            return 0
        self.lent = max(self.lent - count, 0)
        return count

    def close(self) -> None:
        for pipe in (self.offers, self.returns):
            os.close(pipe)
