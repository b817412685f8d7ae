"""Sanity checks, taken from an install."""

import re
from pathlib import Path

from stoker.store.links.elf import read_elf

MOST_OF_A_KIND = 4
OF_THE_COMPILER = {"c", "m", "mvec", "dl", "rt", "pthread", "util", "resolv", "atomic", "gcc_s", "stdc++"}
OF_THE_COMPILER |= {"gfortran", "gomp", "quadmath"}


def paths_to_check(root: Path, name: str) -> dict[str, list[str]]:
    """A few programs, libraries and headers, those named like the package first."""
    stem = re.sub(r"^lib|[-_]", "", name.lower())
    files: list[str] = []
    for patterns in (("bin/*", "sbin/*"), ("lib/lib*.so", "lib/lib*.a"), ("include/*.*", "include/*/*.*")):
        found = [str(path.relative_to(root)) for pattern in patterns for path in root.glob(pattern) if path.is_file()]
        found.sort(key=lambda path: (stem not in re.sub("[-_]", "", path.lower()), len(path), path))
        files += sorted(found[:MOST_OF_A_KIND])
    folders = [
        path.name for path in sorted(root.iterdir()) if path.name not in ("easybuild", "lib64") and any(path.glob("*"))
    ]
    return {"files": files, "dirs": [] if files else folders}


def libraries_used(root: Path) -> list[str]:
    """Those that its programs and libraries load, less its own and the compiler's; `z` for libz.so.1."""
    files = [path for path in root.rglob("*") if path.is_file()]
    needed = {library.value for path in files if (elf := read_elf(path)) for library in elf.needed}
    names = {re.sub(r"^lib|\.so.*", "", name) for name in needed - {path.name for path in files}}
    return sorted(name for name in names - OF_THE_COMPILER if not name.startswith("ld-"))


def products_in(folder: Path) -> list[tuple[list[str], str]]:
    """What a makefile with no `install` has built, as `files_to_copy`."""
    files = [path for depth in ("*", "*/*") for path in sorted(folder.glob(depth)) if path.is_file()]
    files = [path for path in files if not re.search(r"(?i)test|example", str(path.relative_to(folder)))]
    libraries = [path for path in files if re.fullmatch(r"lib.*\.(a|so[.\d]*)", path.name)]
    programs = [path for path in files if path not in libraries and (elf := read_elf(path)) and elf.interpreter]
    headers = [
        path
        for path in files
        if libraries and path.suffix in (".h", ".hpp") and path.parent.name in (folder.name, "include")
    ]
    found = {"bin": programs, "lib": libraries, "include": headers}
    return [([str(path.relative_to(folder)) for path in paths], place) for place, paths in found.items() if paths]
