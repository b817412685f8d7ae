"""Make the README's pictures from what stoker prints on a terminal: `python tools/pictures.py [build] [failure]`.

The only change to the text is that the scratch folder is shown as `~`. The recipes are public ones, built with the
host's GCC 12. With STOKER_SOURCES and STOKER_OFFLINE set, nothing is downloaded.
"""

import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import termios
from collections.abc import Iterator
from contextlib import closing, suppress
from html import escape
from pathlib import Path

from rich.console import Console
from rich.text import Text

IMAGES = Path(__file__).parent.parent / "docs/images"
COLUMNS, LETTER, LINE, MARGIN = 112, 7.8, 19, 16
PALETTE = {1: "#ff8a85", 2: "#62cf7c", 3: "#e6b450", 6: "#66c2e8"}
INK, FAINT, PAPER = "#e3e8ee", "#8d98a5", "#161b22"
UP, ERASE = "\x1b[1A", "\x1b[2K"
UNZIP = "UnZip-6.0-GCCcore-12.2.0.eb"
STACK = ["Lua-5.4.4-GCCcore-12.2.0.eb", UNZIP, "lz4-1.9.4-GCCcore-12.2.0.eb"]
FROM_THE_HOST = "GCCcore,binutils,ncurses"


def screens(words: list[str], home: Path) -> Iterator[list[str]]:
    """The terminal's lines each time that stoker has printed something."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, COLUMNS))
    env = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS")}
    env |= {"TERM": "xterm", "STOKER_PREFIX": str(home / "stack"), "STOKER_USE_HOST": FROM_THE_HOST}
    command = [sys.executable, "-m", "stoker", *words]
    process = subprocess.Popen(command, cwd=home, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    printed = b""
    try:
        with suppress(OSError):  # how a terminal says that the program has ended
            while data := os.read(ours, 65536):
                printed += data
                text = printed.decode(errors="replace").replace(str(home), "~")
                yield [f"\x1b[1m$ stoker {shlex.join(words)}\x1b[0m", *replay(text)]
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        os.close(ours)


def replay(output: str) -> list[str]:
    lines = [""]
    for piece in re.split(r"(\n|\x1b\[1A|\x1b\[2K)", re.sub(r"\r|\x1b\[\?25[hl]", "", output)):
        if piece == "\n":
            lines.append("")
        elif piece == UP:
            lines.pop()
        else:
            lines[-1] = "" if piece == ERASE else lines[-1] + piece
    return lines if lines[-1] else lines[:-1]


def svg(lines: list[str]) -> str:
    console = Console(width=COLUMNS)
    rows = [row for line in lines for row in Text.from_ansi(line).wrap(console, COLUMNS)]
    width, height = round(COLUMNS * LETTER) + 2 * MARGIN, len(rows) * LINE + 2 * MARGIN
    texts = (
        f'<text x="{MARGIN}" y="{MARGIN + 14 + number * LINE}" xml:space="preserve">{spans(row, console)}</text>\n'
        for number, row in enumerate(rows)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' font-family="ui-monospace, Menlo, Consolas, monospace" font-size="12.9" fill="{INK}">\n'
        f'<rect width="100%" height="100%" rx="8" fill="{PAPER}"/>\n{"".join(texts)}</svg>\n'
    )


def spans(row: Text, console: Console) -> str:
    parts = []
    for text, style, _ in row.render(console):
        colour = style and (FAINT if style.dim else style.color and PALETTE.get(style.color.number))
        looks = (f' fill="{colour}"' if colour else "") + (' font-weight="bold"' if style and style.bold else "")
        parts.append(f"<tspan{looks}>{escape(text)}</tspan>" if looks else escape(text))
    return "".join(parts)


def build(home: Path) -> list[str]:
    with closing(screens(["build", *STACK, "-j", "4"], home)) as seen:
        for lines in seen:
            status = re.search(r"4 of 8 done, 3 running", lines[-1])
            if status and sum("build" in line for line in lines[-4:-1]) >= 2:
                return lines
    raise SystemExit("\n".join([*lines, "three builds never ran at once"]))


def failure(home: Path) -> list[str]:
    *_, lines = screens(["build", UNZIP, "--filter-deps", "bzip2"], home)
    if "missing-dependency" not in "".join(lines):
        raise SystemExit("\n".join([*lines, "this picture needs a machine without the headers of bzip2"]))
    return lines


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for scene in (build, failure):
        if scene.__name__ in (sys.argv[1:] or [scene.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                (IMAGES / f"{scene.__name__}.svg").write_text(svg(scene(Path(folder).resolve())))
