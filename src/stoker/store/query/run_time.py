"""What programs ask for by name as they run: libraries for `dlopen`, programs, Python modules and data files.

No table lists these, so they are looked for in the text of scripts and in the constants of compiled files.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from stoker.store.layout import RECORDS
from stoker.store.query.references import may_run
from stoker.store.query.symbols import read_constants
from stoker.system.files import names_in, walk

_PROGRAM, _PYTHON_MODULE = "the program ", "the Python module "
_LONGEST_SCRIPT = 16 << 20
_COMMENT = re.compile(r"^[ \t]*#(?!!).*", re.MULTILINE)
_LIBRARY = re.compile(r"(?<![\w.+/-])[\w+-][\w.+-]{0,200}?\.so(?:\.\d+)*(?![\w.])")
_COMMAND = re.compile(
    r"""(?:^|[;&|(`"'{]|\b(?:exec|env|command|if|then|else|do|time|nohup|xargs)\b)"""
    r"(?=[ \t]{0,80}(?:\w+=\S{0,200}[ \t]+){0,9}([\w.+-]++)(?![=/]))",
    re.MULTILINE,
)
_IMPORT = re.compile(r"\b(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([\w\s,]*|[\w., \t]+)")
_IMPORT_BY_NAME = re.compile(r"""(?:(?:import_module|__import__)\(["']|python[\d.]* -m )([\w.]+)""")


def names_offered(tree: Path, ignored: Container[str] = ()) -> set[str]:
    """In words, as in "the program gzip"."""
    names = set()
    for path, entry in _files(tree):
        if path in ignored:
            continue
        if ".so" in entry.name:
            names.add(entry.name)
        if os.path.dirname(path) in ("", "bin", "sbin") and (entry.is_symlink() or may_run(entry)):
            names.add(_PROGRAM + entry.name)
        if entry.name.endswith((".py", ".pyc", ".so")):
            names.update(_with_its_packages(_import_name(tree, PurePath(path))))
    return names


def names_on_paths(folders: Iterable[tuple[str, str]]) -> set[str]:
    """The programs and the outermost Python modules in these folders, each of which follows its variable."""
    names: set[str] = set()
    for variable, folder in folders:
        if variable == "PATH":
            names.update(_PROGRAM + name for name in names_in(folder))
        elif variable in ("PYTHONPATH", "EBPYTHONPREFIXES"):
            below = Path(folder).glob("lib/python*/site-packages")
            for each in [folder] if variable == "PYTHONPATH" else below:
                names.update(_PYTHON_MODULE + name.partition(".")[0] for name in names_in(each))
    return names


def is_reachable(name: str, folders: Iterable[tuple[str, str]]) -> bool:
    """As far as search paths tell. A library may also be found by an RPATH."""
    outermost = name.partition(".")[0] if name.startswith(_PYTHON_MODULE) else name
    return not name.startswith((_PROGRAM, _PYTHON_MODULE)) or outermost in names_on_paths(folders)


def code_of(install: Path) -> Iterator[tuple[str, str]]:
    """Each script with its text, and each compiled file with its constants, a line for each."""
    for path, entry in _files(install):
        if not entry.is_symlink() and (may_run(entry) or entry.name.endswith((".py", ".sh"))):
            yield path, _code_in(entry.path)


def names_asked_for(code: str, among: set[str]) -> list[str]:
    asked: set[str] = set()
    if any(not name.startswith((_PROGRAM, _PYTHON_MODULE)) for name in among):
        asked.update(name for line in code.split("\n") if ".so" in line for name in _LIBRARY.findall(line))
    if any(name.startswith(_PROGRAM) for name in among):
        asked.update(_PROGRAM + word for word in _COMMAND.findall(code))
    if any(name.startswith(_PYTHON_MODULE) for name in among):
        asked.update(name for module in _imports(code) for name in _with_its_packages(module))
    return sorted(asked & among)


def paths_asked_for(code: str, install_dir: Path, variable: str) -> Iterator[str]:
    """Those into an install, whose folder a script may take from a variable."""
    for start in (str(install_dir), f"${variable}", f"${{{variable}}}"):
        yield from (f"{install_dir}{rest}" for rest in re.findall(re.escape(start) + r'"?(/[\w./+-]*\w)', code))


def _files(tree: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for path, entry in walk(tree, skip_shut=True) if os.path.isdir(tree) else ():
        if not (entry.is_dir(follow_symlinks=False) or path.startswith(f"{RECORDS}/") or "__pycache__" in path):
            yield path, entry


def _code_in(file: str) -> str:
    if (constants := read_constants(file)) is not None:
        return os.fsdecode(b"\n".join(re.findall(rb"[\t -~]{2,}", constants)))
    with suppress(OSError), open(file, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as script:
        return _COMMENT.sub("", os.fsdecode((script.read(_LONGEST_SCRIPT) or b"").partition(b"\0")[0]))
    return ""


def _import_name(tree: Path, file: PurePath) -> str:
    """Outside site-packages, the name starts at the outermost folder that is a package."""
    parts = [file.name.partition(".")[0]]
    for folder in file.parents[:-1]:
        is_installed = "site-packages" in folder.parent.parts
        if not (is_installed or os.path.exists(tree / folder / "__init__.py")):
            break
        parts.insert(0, folder.name)
    return ".".join(parts)


def _imports(code: str) -> Iterator[str]:
    yield from _IMPORT_BY_NAME.findall(code)
    for package, listed in _IMPORT.findall(code):
        names = (words[0] for item in listed.lstrip("(").split(",") if (words := item.split()))
        yield from (f"{package}.{name}" if package else name for name in names)
        yield package


def _with_its_packages(module: str) -> Iterator[str]:
    while module:
        yield _PYTHON_MODULE + module
        module = module.rpartition(".")[0]
