"""A run as it happens: a line per event, and on a terminal a live table of what is running."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from stoker.report.style import counted, duration, inert, is_terminal, paint, tally_of_tests, wants_colour
from stoker.schedule.events import Activity, CoresChanged, Event, Finished, Listener, Outcome, Started

if TYPE_CHECKING:
    from rich.console import RenderableType

    from stoker.report.following import LogFollower

SHOWN_TASKS = 20


class Lines:
    def __init__(self, total: int, stream: TextIO, words: Mapping[str, str]) -> None:
        """`words` renames states, as `passed` to `built`."""
        self.total = total
        self.stream = stream
        self.words = words
        self.colour = wants_colour(stream)
        self.finished = 0
        self.logs: Mapping[str, Path] = {}  # of a pipeline's jobs
        self.streamed: str | None = None
        self.followers: dict[str, LogFollower] = {}

    def say(self, line: str) -> None:
        with suppress(OSError):  # hours of building must not end because a pager was closed
            print(line, file=self.stream, flush=True)

    def _line(self, word: str, text: str, meaning: str | None = None) -> None:
        label = paint(f"{word:9}", meaning, self.colour) if meaning else f"{word:9}"
        self.say(f"[{self.finished:{len(str(self.total))}}/{self.total}] {label} {inert(text)}")

    def follows(self, task: str) -> bool:
        return task == self.streamed

    def _follow(self, task: str) -> None:
        if task in self.logs and task not in self.followers and self.follows(task):
            from stoker.report.following import LogFollower

            self.followers[task] = LogFollower(self.logs[task], self._stream if task == self.streamed else None)

    def _stream(self, lines: str) -> None:
        self.say("\n".join(map(inert, lines.split("\n"))))

    def _end_of_log(self, task: str, outcome: Outcome) -> None:
        if task == self.streamed and outcome.log:
            self._follow(task)  # on Slurm, it may have come and gone between two looks
            self.followers[task].finish()
        elif task == self.streamed and outcome.state == "cached":
            self.say(inert(f"{task} has no output to stream, as it does not run; --afresh runs it"))
        self.followers.pop(task, None)

    def __call__(self, event: Event) -> None:
        match event:
            case Started(task):
                self._line("started", task)
            case Activity(task, "run"):  # until then, the log is that of an earlier run
                self._follow(task)
            case CoresChanged():
                for follower in self.followers.values():
                    follower.catch_up()
            case Activity(task, text, waiting=True):
                self._line("waiting", f"{task}: {text.removeprefix('waiting ')}")
            case Finished(task, outcome):
                self.finished += 1
                self._end_of_log(task, outcome)
                self._line(
                    self.words.get(outcome.shown_state, outcome.shown_state), task + _remark(outcome), outcome.state
                )


def _remark(outcome: Outcome) -> str:
    tests = f", {tally_of_tests(outcome.tests)}" if outcome.tests else ""
    if outcome.state == "failed":
        return f"{f' in {outcome.phase}' if outcome.phase else ''} ({duration(outcome.seconds)}{tests})"
    return f": {outcome.cause}" if outcome.cause else f" ({duration(outcome.seconds)}{tests})"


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

    def follows(self, task: str) -> bool:
        return True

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
            if isinstance(event, Finished):
                self.live.update(self._table())
            super().__call__(event)
            if isinstance(event, CoresChanged):
                self.live.update(self._table(), refresh=True)

    def _table(self) -> "RenderableType":
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        now = time.monotonic()
        table = Table.grid(padding=(0, 2), expand=True)
        for justify in ("left", "right", "right", "right"):
            table.add_column(justify=justify, no_wrap=True)
        table.add_column(no_wrap=True, ratio=1)  # a long line is cut, and takes no room from the others
        for task, (started, activity) in list(self.running.items())[:SHOWN_TASKS]:
            cores, follower = counted(self.held.get(task, 1), "core"), self.followers.get(task)
            tests = counted(follower.tests, "test") if follower and follower.tests else ""
            doing = Text(inert((follower.last_line if follower else "") or activity).expandtabs(), "cyan")
            table.add_row(Text(f"  {inert(task)}", "bold"), duration(now - started), cores, tests, doing)
        busy = sum(self.held.values())
        status = f"{self.finished} of {self.total} done, {len(self.running)} running on {busy} of {self.cores} cores"
        return Group(table, Text(f"{status}, {duration(now - self.began)}", "dim"))


@contextmanager
def progress(
    total: int, cores: int, stream: TextIO, words: Mapping[str, str], logs: Mapping[str, Path], streamed: str | None
) -> Iterator[Listener]:
    view = LiveTable(total, stream, words, cores) if is_terminal(stream) else Lines(total, stream, words)
    view.logs, view.streamed = logs, streamed
    if not isinstance(view, LiveTable):
        yield view
        return
    view.live.start()
    try:
        yield view
    finally:
        with suppress(OSError):  # the terminal has hung up
            view.live.stop()
