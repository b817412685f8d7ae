"""Which extension of a bundle may start next."""

from collections.abc import Sequence

from stoker.lifecycle.extension_needs import Precedence


class ExtensionQueue:
    """Extensions go by their position in the list. Of those that are ready, the head of the longest chain is first."""

    def __init__(self, orders: Sequence[Precedence], costs: Sequence[float]) -> None:
        self.orders = list(orders)
        self.waiting = set(range(len(orders)))
        self.unfinished = set(self.waiting)
        self._chains = list(costs)
        behind_all = 0.0  # the longest chain that starts with one which waits for all before it
        longest_after = [0.0] * len(orders)
        for at in reversed(range(len(orders))):
            self._chains[at] += max(longest_after[at], behind_all)
            if (after := orders[at].after) is None:
                behind_all = self._chains[at]
            for need in after or ():
                longest_after[need] = max(longest_after[need], self._chains[at])

    def next_alone(self) -> int | None:
        first = min(self.unfinished, default=None)
        return first if first is not None and self.orders[first].is_alone else None

    def next_ready(self) -> int | None:
        first = min(self.unfinished, default=0)
        limit = min((at for at in self.unfinished if self.orders[at].is_alone), default=len(self.orders))
        ready = (
            at
            for at in self.waiting
            if at < limit
            and (at == first if (after := self.orders[at].after) is None else after.isdisjoint(self.unfinished))
        )
        return max(ready, key=lambda at: (self._chains[at], -at), default=None)

    def start(self, at: int) -> None:
        self.waiting.discard(at)

    def finish(self, at: int) -> None:
        self.waiting.discard(at)
        self.unfinished.discard(at)

    def again_alone(self, at: int) -> None:
        self.orders[at] = Precedence(is_alone=True)
        self.waiting.add(at)
        self.unfinished.add(at)
