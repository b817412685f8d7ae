"""What one tool did and left, as text that the other's can be set beside."""

import ast
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from stoker.store.links.elf import read_elf
from twin.shell import run

LMOD = shutil.which("lmod") or "/usr/share/lmod/lmod/libexec/lmod"
UNSTABLE_FILES = re.compile(r"^easybuild/|\.pyc$|\.(dist|egg)-info\b|\.packlist$|perllocal\.pod$")
# What the shell, Lmod or either tool keeps for itself.
OWN_VARIABLES = re.compile(
    r"_|LMOD|MODULE|LOADEDMODULES|EBDEVEL|EBVAR|EB_PYTHON|EASYBUILD|STOKER|(OLD)?PWD$|SHLVL$|HOME$"
)


class Call(Struct):
    program: str
    words: list[str]
    folder: str
    variables: dict[str, str]


class Observed(Struct):
    facts: list[str]  # each begins with its kind
    calls: list[Call]
    build: str  # the folder that the sources were unpacked in


class Spelling:
    """Each tool's own folders, written alike."""

    def __init__(self, work: Path, install: Path, build: str) -> None:
        shared = re.escape(str(work.parents[2]))
        self.rules = [
            (re.escape(str(install)), "$INSTALL"),
            (r"^sanity \$INSTALL/", "sanity "),
            (re.escape(build), "$BUILD"),
            (rf"{shared}/host/([^/\s]+)-[0-9a-f]{{10}}", r"$\1"),
            (rf"{re.escape(str(work))}/(tmp|build)(/[^\s:;'\"]*)?", "$TMP"),
            (re.escape(str(work.parent)), "$ROW"),
            (r"/\./|(?<=\w)//+", "/"),
            (r"/lib(64)?/\.\./lib(64)?\b|(?<=\w)/lib64(?=/?($|[\s:;]))", "/lib"),
            (r"(?<=\w)/(?=$|[\s:;'\"])", ""),
        ]

    def __call__(self, text: str) -> str:
        for pattern, replacement in self.rules:
            text = re.sub(pattern, replacement, text)
        return " ".join(text.split())

    def of(self, seen: Observed) -> Observed:
        calls = [
            Call(
                call.program,
                [*map(self, call.words)],
                self(call.folder),
                {n: self(v) for n, v in call.variables.items()},
            )
            for call in seen.calls
        ]
        return Observed([*map(self, seen.facts)], calls, "$BUILD")


def files_in(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            name = str(path.relative_to(root))
            if (path.is_symlink() or path.is_file()) and not UNSTABLE_FILES.search(name):
                yield name, path


def install_facts(root: Path) -> Iterator[str]:
    for name, path in files_in(root):
        if path.is_symlink():
            yield f"link {name} -> {os.readlink(path)}"
            continue
        yield f"file {name}{' (executable)' if path.stat().st_mode & 0o100 else ''}"
        if elf := read_elf(path):
            yield from (f"needed {name} {library.value}" for library in elf.needed)
            for kind, paths in (("rpath", elf.rpath), ("runpath", elf.runpath)):
                yield from (f"{kind} {name} {entry}" for entry in (paths.value.split(":") if paths else ()))


def content_facts(files: list[tuple[str, Path]]) -> Iterator[str]:
    for name, path in files:
        if not path.is_symlink() and b"\0" not in (data := path.read_bytes()):
            yield f"text {name}"
            lines = data.decode(errors="replace").splitlines()
            if path.match("meson-info/*.json"):  # a list on one line
                lines = [json.dumps(item) for item in json.loads(data)]
            yield from (f"line {name}: {line}" for line in lines if line.strip())


def module_facts(modules: Path, module: str) -> Iterator[str]:
    env = {"MODULEPATH": str(modules), "PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "LMOD_IGNORE_CACHE": "yes"}
    for name, value in re.findall(
        r'(?m)^os.environ\["(\w+)"\] = (".*");?$', run(LMOD, "python", "load", module, env=env)
    ):
        if name == "LOADEDMODULES" or not OWN_VARIABLES.match(name):
            yield from (f"module {name}={word}" for word in ast.literal_eval(value).split(":"))


def recorded_calls(records: Path) -> Iterator[Call]:
    for file in sorted(records.iterdir()):
        folder, count, *rest = file.read_text(errors="replace").split("\0")[:-1]
        (program, *words), settings = rest[: int(count)], (entry.partition("=") for entry in rest[int(count) :])
        variables = {name: value for name, _, value in settings if not OWN_VARIABLES.match(name)}
        yield Call(program, words, folder, variables)
