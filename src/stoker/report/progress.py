"""A run as it happens: a line per event, and on a terminal a live table of what is running."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from stoker.report.style import counted, duration, inert, is_terminal, paint, wants_colour
from stoker.schedule.events import Activity, CoresChanged, Event, Finished, Listener, Outcome, Started

if TYPE_CHECKING:
    from rich.console import RenderableType

SHOWN_TASKS = 20


class Lines:
    def __init__(self, total: int, stream: TextIO, words: Mapping[str, str]) -> None:
        """`words` renames states, as `passed` to `built`."""
        self.total = total
        self.stream = stream
        self.words = words
        self.colour = wants_colour(stream)
        self.finished = 0

    def say(self, line: str) -> None:
        with suppress(OSError):  # hours of building must not end because a pager was closed
            print(line, file=self.stream, flush=True)

    def _line(self, word: str, text: str, meaning: str | None = None) -> None:
        label = paint(f"{word:9}", meaning, self.colour) if meaning else f"{word:9}"
        self.say(f"[{self.finished:{len(str(self.total))}}/{self.total}] {label} {inert(text)}")

    def __call__(self, event: Event) -> None:
        match event:
            case Started(task):
                self._line("started", task)
            case Activity(task, text, waiting=True):
                self._line("waiting", f"{task}: {text.removeprefix('waiting ')}")
            case Finished(task, outcome):
                self.finished += 1
                self._line(
                    self.words.get(outcome.shown_state, outcome.shown_state), task + _remark(outcome), outcome.state
                )


def _remark(outcome: Outcome) -> str:
    if outcome.state == "failed":
        return f"{f' in {outcome.phase}' if outcome.phase else ''} ({duration(outcome.seconds)})"
    return f": {outcome.cause}" if outcome.cause else f" ({duration(outcome.seconds)})"


class LiveTable(Lines):
    def __init__(self, total: int, stream: TextIO, words: Mapping[str, str], cores: int) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__(total, stream, words)
        self.cores = cores
        self.began = time.monotonic()
        self.running: dict[str, tuple[float, str]] = {}
        self.held: dict[str, int] = {}
        console = Console(file=stream, no_color=not self.colour, highlight=False)
        self.live = Live(console=console, auto_refresh=False, transient=True)

    def say(self, line: str) -> None:
        from rich.text import Text

        self.live.console.print(Text.from_ansi(line), soft_wrap=True)

    def __call__(self, event: Event) -> None:
        match event:
            case Started(task):
                self.running[task] = (time.monotonic(), "")
                return
            case Activity(task, text) if task in self.running:
                self.running[task] = (self.running[task][0], text)
            case Finished(task):
                self.running.pop(task, None)
            case CoresChanged(held):
                self.held = held
        with suppress(OSError):
            if isinstance(event, Finished | CoresChanged):
                self.live.update(self._table(), refresh=isinstance(event, CoresChanged))
            super().__call__(event)

    def _table(self) -> "RenderableType":
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        now = time.monotonic()
        table = Table.grid(padding=(0, 2))
        for justify in ("left", "right", "right", "left"):
            table.add_column(justify=justify, no_wrap=True)
        for task, (started, activity) in list(self.running.items())[:SHOWN_TASKS]:
            cores = counted(self.held.get(task, 1), "core")
            table.add_row(
                Text(f"  {inert(task)}", "bold"), duration(now - started), cores, Text(inert(activity), "cyan")
            )
        busy = sum(self.held.values())
        status = f"{self.finished} of {self.total} done, {len(self.running)} running on {busy} of {self.cores} cores"
        return Group(table, Text(f"{status}, {duration(now - self.began)}", "dim"))


@contextmanager
def progress(total: int, cores: int, stream: TextIO, words: Mapping[str, str]) -> Iterator[Listener]:
    if not is_terminal(stream):
        yield Lines(total, stream, words)
        return
    view = LiveTable(total, stream, words, cores)
    view.live.start()
    try:
        yield view
    finally:
        with suppress(OSError):  # the terminal has hung up
            view.live.stop()
