"""End a test command when its time is up or one test hangs, while there is still a process to say which."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker.system.processes import end_commands

POLL_SECONDS = 0.1
# What runners print as they pass from one test to the next.
_NEXT_TEST = re.compile(
    rb"\[ RUN      \] |(?:\)|^test \S+) \.\.\. |Start +\d+: |Test +#\d+: |=== RUN |^(?:not )?ok\b|^\S+\.t \.\.",
    re.MULTILINE,
)
_NOTED_TEST = b'"began"'


class _Growing:
    def __init__(self, file: Path) -> None:
        self._file, self._offset = file, 0

    def more(self) -> bytes:
        with suppress(FileNotFoundError):
            if self._file.stat().st_size > self._offset:
                with self._file.open("rb") as stream:
                    stream.seek(self._offset)
                    data = stream.read(2**24)
                self._offset += len(data)
                return data
        return b""


class Watchdog:
    """For one run of a command. Times are those of `time.monotonic`."""

    def __init__(self, output: Path, notes: Path, deadline: float | None, test_limit: float | None) -> None:
        self._output, self._notes = _Growing(output), _Growing(notes)
        self._deadline, self._test_limit = deadline, test_limit
        self._moved = time.monotonic()
        self._has_notes = self._has_marks = False
        self.stalled: float | None = None  # if it ended the command: for how long that had been at one test

    @contextmanager
    def on_guard(self, is_in_a_test: Callable[[], bool]) -> Iterator[None]:
        over = threading.Event()
        thread = threading.Thread(target=self._guard, args=(over, is_in_a_test), daemon=True)
        if self._deadline or self._test_limit:
            thread.start()
        try:
            yield
        finally:
            over.set()
            if thread.ident:
                thread.join()

    def _guard(self, over: threading.Event, is_in_a_test: Callable[[], bool]) -> None:
        while not over.wait(POLL_SECONDS):
            now = time.monotonic()
            if self._has_moved():
                self._moved = now
            is_stuck = bool(self._test_limit and now - self._moved > self._test_limit)
            if is_stuck and not is_in_a_test():  # a build before the tests may take its time
                self._moved, is_stuck = now, False
            if is_stuck or (self._deadline and now > self._deadline):
                self.stalled = now - self._moved
                end_commands()
                return

    def _has_moved(self) -> bool:
        """A test that hangs may print for ever, so output counts only where nothing better shows."""
        noted, printed = self._notes.more(), self._output.more()
        self._has_notes |= _NOTED_TEST in noted
        if self._has_notes and b'"closed"' not in noted:
            return bool(noted)
        is_marked = _NEXT_TEST.search(printed) is not None
        self._has_notes, self._has_marks = False, self._has_marks or is_marked
        return is_marked or bool(noted or (printed and not self._has_marks))
