"""The folders of an install that its module puts on search paths."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from stoker.actions import Asking, Probe
from stoker.builders.base import Builder
from stoker.builders.helpers import HEADERS, as_list, matches
from stoker.modules.model import AddPath

_HEADER_VARIABLES = {
    "cpath": ("CPATH",),
    "include_paths": ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH"),
}

_USUAL: dict[str, Any] = {
    "ACLOCAL_PATH": ["share/aclocal"],
    "CLASSPATH": ["*.jar"],
    "CMAKE_LIBRARY_PATH": ["lib64"],
    "CMAKE_PREFIX_PATH": [""],
    HEADERS: ["include"],
    "GI_TYPELIB_PATH": ["lib/girepository-*", "lib64/girepository-*"],
    "LD_LIBRARY_PATH": {"paths": ["lib", "lib64"], "var_type": "PATH_WITH_TOP_FILES"},
    "LIBRARY_PATH": ["lib", "lib64"],
    "MANPATH": ["man", "share/man"],
    "PATH": {"paths": ["bin", "sbin"], "var_type": "PATH_WITH_TOP_FILES"},
    "PKG_CONFIG_PATH": ["lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig"],
    "XDG_DATA_DIRS": ["share"],
}


class _SearchPathEntries(Struct):
    patterns: list[str] = []
    append: bool = False
    separator: str = ":"
    kind: str = "PATH_WITH_FILES"
    keeps_the_usual: bool = True


def search_paths(package: Builder, *, distinct: bool = True) -> Asking[list[AddPath]]:
    """`distinct` drops other names for the same place."""
    found: list[AddPath] = []
    known: dict[tuple[str, str], list[Path]] = {}
    for name, wanted in sorted((table := _wanted(package)).items()):
        for pattern in dict.fromkeys(wanted.patterns):
            if (key := (pattern, wanted.kind)) not in known:
                known[key] = yield from _look_for(pattern, package.install_dir, wanted.kind)
            found += [AddPath(name, str(path), wanted.append, wanted.separator) for path in known[key]]
    if "PYTHONPATH" not in table or table["PYTHONPATH"].keeps_the_usual:
        found += yield from _python_paths(package)
    return (yield from _distinct(found, package.install_dir)) if distinct and found else found


def _wanted(package: Builder) -> dict[str, _SearchPathEntries]:
    usual = package.context.settings.module_search_path_headers
    headers = _HEADER_VARIABLES[package.option("module_search_path_headers") or usual]
    tables = [_USUAL, *(extension.search_paths() for extension in package.extensions if extension.extends_module)]
    for builder in (*package.components, package):
        tables += [_with_programs_on_top(builder.search_paths()), builder.option("modextrapaths")]
    wanted: dict[str, _SearchPathEntries] = {}
    for table in tables:
        for key, value in table.items():
            for name in headers if key == HEADERS else (key,):
                _add(wanted.setdefault(name, _SearchPathEntries()), value)
    return wanted


def _with_programs_on_top(table: dict[str, Any]) -> dict[str, Any]:
    """A builder's folders go on PATH as the usual ones do: only with a file right in them."""
    paths = table.get("PATH")
    is_plain = isinstance(paths, str | list | tuple)
    return {**table, "PATH": {"paths": paths, "var_type": "PATH_WITH_TOP_FILES"}} if is_plain else table


def _add(wanted: _SearchPathEntries, value: Any) -> None:
    """None leaves out the usual folders."""
    if value is None:
        wanted.patterns, wanted.keeps_the_usual = [], False
    details = value if isinstance(value, dict) else {"paths": value}
    wanted.append = not details.get("prepend", not wanted.append)
    wanted.separator = details.get("delimiter", wanted.separator)
    wanted.kind = str(details.get("var_type", "PATH_WITH_FILES"))
    paths = details.get("paths")
    wanted.patterns += [paths] if isinstance(paths, str) else as_list(paths)


def _look_for(pattern: str, root: Path, kind: str) -> Asking[list[Path]]:
    """A folder counts if it has a file somewhere below it, or right in it, or as it is: the kind says which."""
    paths = yield from matches(pattern, root)
    if not paths or not kind.endswith("FILES"):
        return paths
    if kind == "PATH_WITH_TOP_FILES":
        folders = {file.parent for file in (yield from matches(os.path.join(pattern, "*"), root, "file"))}
    else:
        folders = set((yield from matches(pattern, root, "filled-dir")))
    return sorted(folders.union((yield from matches(pattern, root, "file"))))


def _python_paths(package: Builder) -> Asking[list[AddPath]]:
    """Whatever installs Python packages offers them. Python only reads .pth files where EBPYTHONPREFIXES leads."""
    if package.name == "Python":
        return []
    root = package.install_dir
    folders = yield from matches("lib/python[0-9]*/site-packages", root, "dir")
    paths = [AddPath("PYTHONPATH", str(folder)) for folder in folders]
    if paths and "Python" in package.option("multi_deps"):  # each Python finds its own folder there
        return [AddPath("EBPYTHONPREFIXES", str(root))]
    python = package.dependency("Python")
    if not paths or not python or python.build_only:
        return paths
    if package.context.settings.prefer_python_search_path == "EBPYTHONPREFIXES":
        return [AddPath("EBPYTHONPREFIXES", str(root))]
    if (yield from matches("lib/python*/site-packages/*.pth", root)):
        paths.append(AddPath("EBPYTHONPREFIXES", str(root)))
    return paths


def _distinct(found: list[AddPath], root: Path) -> Asking[list[AddPath]]:
    real = yield from _real_paths([str(root / "lib"), *(entry.path for entry in found)])
    seen = {("CMAKE_LIBRARY_PATH", real[str(root / "lib")])}  # CMake looks there by itself
    kept = []
    for entry in found:
        if (place := (entry.name, real[entry.path])) not in seen:
            seen.add(place)
            kept.append(entry)
    return kept


def _real_paths(paths: Iterable[str]) -> Asking[dict[str, str]]:
    names = list(dict.fromkeys(paths))
    answer = yield Probe(f"realpath -m -- {shlex.join(names)}", placeholder=None)
    lines = (answer or "").split("\n")
    return dict(zip(names, lines if answer and len(lines) == len(names) else map(os.path.normpath, names), strict=True))
