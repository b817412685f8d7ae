"""The Python that a package is installed for. It is asked once, however many extensions there are."""

import shlex
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec

from stoker.actions import Asking, Probe
from stoker.builders.base import Builder
from stoker.builders.helpers import leading

SCRIPTS = Path(__file__).parent / "scripts"
"""Programs for the package's Python to run, which may be much older than stoker's."""

_SYSTEM_COMMANDS = ("python3", "python", *(f"python3.{minor}" for minor in range(20, 5, -1)), "python2")


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    version: tuple[int, ...]
    site_dirs: tuple[str, ...]  # below a prefix
    local_scheme: bool = False  # Debian's pip adds local/ to any prefix
    include: str = ""
    library: str = ""
    link_command: str = ""
    unlimited_stack: bool = False

    @property
    def command(self) -> str:
        return shlex.quote(self.executable)

    @property
    def short_version(self) -> str:
        return ".".join(map(str, self.version[:2]))

    def script(self, name: str, *arguments: object) -> str:
        return shlex.join([self.executable, str(SCRIPTS / name), *map(str, arguments)])


_known: WeakKeyDictionary[Builder, Interpreter] = WeakKeyDictionary()


def release_of(version: str) -> tuple[int, ...]:
    """As `sys.version_info` has it."""
    return tuple(int(number) for number in leading(version, 3).split(".") if number)


def known_interpreter(builder: Builder) -> Interpreter | None:
    return _known.get((builder.parent or builder).original)


def interpreter_for(builder: Builder) -> Asking[Interpreter]:
    package = builder.parent or builder
    if package.original not in _known:
        _known[package.original] = yield from _choose(builder, package)
    return _known[package.original]


def ask_interpreter(executable: str, guessed_version: str) -> Asking[Interpreter | None]:
    """None if the program doesn't run. A dry run answers as a plain Python of the guessed version would."""
    version = release_of(guessed_version)
    guess = Interpreter(executable, version, (f"lib/python{'.'.join(map(str, version[:2]))}/site-packages",))
    command = shlex.join([executable, str(SCRIPTS / "facts.py")])
    answer = yield Probe(command, placeholder=msgspec.json.encode(guess).decode())
    return msgspec.json.decode(answer.splitlines()[-1], type=Interpreter) if answer else None


def _choose(builder: Builder, package: Builder) -> Asking[Interpreter]:
    if loaded := package.dependency("Python"):
        root, version = loaded.root, loaded.version
    elif package.name == "Python":
        root, version = package.install_dir, package.version
    else:
        return (yield from _system_python(builder))
    for name in ("python", "python3"):
        if found := (yield from ask_interpreter(str(root / "bin" / name), version)):
            return found
    raise builder.error(f"{root}/bin/python does not run", hint="build the Python recipe again, with --rebuild")


def _system_python(builder: Builder) -> Asking[Interpreter]:
    major, minor = builder.option("req_py_majver"), builder.option("req_py_minver")
    top_major, top_minor = builder.option("max_py_majver"), builder.option("max_py_minver")
    oldest = (int(major or 0), int(minor or 0))
    newest = (int(top_major or major or 99), 99 if top_minor is None else int(top_minor))
    guess = builder.part.templates.get("pyver") or "{}.{}".format(*max(oldest, min(newest, (3, 11))))
    seen = []
    for command in _SYSTEM_COMMANDS:
        if found := (yield from ask_interpreter(command, guess)):
            if oldest <= found.version[:2] <= newest:
                return found
            seen.append(found.short_version)
    cause = "no Python is among the dependencies, and the system has none"
    if seen:
        cause += f" that req_py_* and max_py_* allow (it has {', '.join(dict.fromkeys(seen))})"
    raise builder.error(cause, "req_py_majver", hint="add Python to `dependencies`, or install one on the system")
