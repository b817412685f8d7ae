"""How much work and memory a recipe may take. The largest public recipe needs under a third of each limit."""

from typing import Any

MAX_FILE_BYTES = 512 * 1024
MAX_LINES = 25_000
MAX_BRACES = 12_000  # Python's parser takes quadratic time over the fields of an f-string
MAX_STEPS = 200_000
MAX_SIZE = 8_000_000  # characters made or visited, where an item of a list, tuple or dict counts as ITEM_SIZE
ITEM_SIZE = 16
ENTRY_STEPS = 10  # to make sense of one file, dependency or extension
MAX_DEPTH = 40
MAX_INTEGER = 2**63 - 1
MAX_NAME = 200  # names, versions and all else that a template stands for
MAX_TEMPLATES = 50_000
MAX_UNKNOWN_NAMES = 400  # that are searched for misspellings

SCALARS = (str, bool, int, float, type(None))
CONTAINERS = frozenset({list, tuple, dict, set})


class RefusedError(Exception):
    """A recipe does something that it may not. The interpreter adds the file and line."""

    def __init__(self, cause: str, hint: str | None = None) -> None:
        super().__init__(cause)
        self.hint = hint


class Budget:
    """What is left to one recipe. Every operation pays before it allocates."""

    __slots__ = ("met_other", "size", "steps")

    def __init__(self) -> None:
        self.steps = MAX_STEPS
        self.size = MAX_SIZE
        self.met_other = False  # whether a visit met a set, a function or unusual text, which need a closer look

    def step(self, count: int = 1) -> None:
        self.steps -= count
        if self.steps < 0:
            hint = "look for a loop that does not end, or a list that is repeated"
            raise RefusedError(f"the recipe takes more than {MAX_STEPS:,} steps to read", hint)

    def spend(self, size: int) -> None:
        self.size -= max(size, 0)
        if self.size < 0:
            raise RefusedError(
                f"the recipe builds values of more than {MAX_SIZE:,} characters in all",
                "look for a value that is repeated or doubled",
            )

    def copy(self, value: Any, times: int = 1) -> None:
        """Pay for shallow copies of a value."""
        if isinstance(value, str):
            self.spend(len(value) * times)
        elif isinstance(value, list | tuple | dict | set):
            self.spend(len(value) * ITEM_SIZE * times)

    def visit(self, value: Any) -> int:
        """Pay for a walk through all of a value, and say what that cost.

        Comparing, hashing and printing follow every reference, so a list that holds another twice costs twice.
        """
        before = self.size
        level = [value]
        for _ in range(MAX_DEPTH):
            level = self._visit_level(level)
            if not level:
                return before - self.size
        raise RefusedError(f"a value is nested more than {MAX_DEPTH} deep, or holds itself", "write it out flat")

    def _visit_level(self, level: list[Any]) -> list[Any]:
        size = 0
        below: list[Any] = []
        for item in level:
            kind = type(item)
            if kind is str:
                size += len(item)
                if size > self.size:
                    break
                if "\0" in item or not item.isascii():
                    self.met_other = True
            elif kind in CONTAINERS:
                size += len(item) * ITEM_SIZE
                if size > self.size:
                    break
                below += (*item, *item.values()) if kind is dict else item
                self.met_other |= kind is set
            elif kind not in SCALARS:
                self.met_other = True
        self.spend(size)
        return below


def bounded(value: Any) -> Any:
    if type(value) is int and abs(value) > MAX_INTEGER:
        raise RefusedError("a number does not fit in 64 bits", "write it in quotes")
    return value
