"""Made-up sources, and programs that record how they were called."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from stoker.recipe.reading.reader import read_recipe
from twin.shell import run

MARK = "#record"
INSTALLS_WHEN_TOLD = 'case " $* " in *[\\ -]install*) install_all ;; esac'
VERSIONS = {"cmake": "cmake version 3.31.8", "make": "GNU Make 4.4.1", "meson": "1.8.2", "ninja": "1.12.1"}

# What the script of every recording program can use.
FUNCTIONS = r"""
record() {
  { printf '%s\0' "$PWD" "$#" "$@"; /usr/bin/env -0; } > "$RECORDS/${EPOCHREALTIME//[.,]/}-$$"
}
create() {
  local path
  for path; do
    case $path in */) path=${path}content ;; esac
    [ -e "$path" ] && continue
    [[ $path != */* ]] || [ -d "${path%/*}" ] || /bin/mkdir -p "${path%/*}"
    printf '#!/bin/bash\n. %q\nrecord "${0##*/}" "$@"\n' "${BASH_SOURCE[0]}" > "$path" && /bin/chmod +x "$path"
  done
}
install_all() { /bin/mkdir -p "$INSTALL" && (cd "$INSTALL" && create "${INSTALLS[@]}"); }
"""


class Recorder:
    """`folder/records` gets a file for each call."""

    def __init__(self, folder: Path) -> None:
        self.functions, self.records = folder / "functions.sh", folder / "records"

    def prepare(self, install: Path, installs: list[str]) -> None:
        values = f"RECORDS={shlex.quote(str(self.records))}\nINSTALL={shlex.quote(str(install))}\n"
        self.functions.write_text(f"{values}INSTALLS=({shlex.join(installs)})\n{FUNCTIONS}")

    def program(self, script: str) -> str:
        """One without a script installs when it is told to."""
        script = script.strip() or INSTALLS_WHEN_TOLD
        return f'#!/bin/bash\n. {shlex.quote(str(self.functions))}\nrecord "${{0##*/}}" "$@"\n{script}\n'

    def write_files(self, files: dict[str, str], folder: Path) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                (folder / name).mkdir(exist_ok=True)
                continue
            text = self.program(text.removeprefix(MARK)) if text.startswith(MARK) else text
            (folder / name).write_text(text)
            (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)

    def write_source(self, content: str | dict[str, str], target: Path) -> None:
        if isinstance(content, str):
            return self.write_files({target.name: content}, target.parent)
        with tempfile.TemporaryDirectory() as tree:
            self.write_files(content, Path(tree))
            packer = ["zip", "-qr"] if target.suffix == ".zip" else ["tar", "-caf"]
            run(*packer, target, *sorted(os.listdir(tree)), cwd=tree)
        return None


def answering_version(program: str, script: str) -> str:
    if program not in VERSIONS or "--version" in script:
        return script
    return f'[ "$1" != --version ] || exec echo {VERSIONS[program]}\n{script.strip() or INSTALLS_WHEN_TOLD}'


def imitated_sources(row: dict[str, Any], recipe: Path) -> dict[str, str | dict[str, str]]:
    """`files` is short for one archive with one folder in it."""
    sources = dict(row.get("imitation", {}))
    if "files" in row:
        package = read_recipe(recipe).package
        top = row.get("folder", f"{package.name}-{package.version}")
        sources = {f"{top}.tar.gz": {f"{top}/{name}": text for name, text in row["files"].items()}, **sources}
    return sources
