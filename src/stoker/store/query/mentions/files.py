"""Scan a module file, and the files that it includes."""

import os
from collections.abc import Iterator

from stoker.store.module_tree import RC_FILES
from stoker.store.query.mentions.lua import scan_lua
from stoker.store.query.mentions.model import ModuleMentions
from stoker.store.query.mentions.tcl import scan_tcl
from stoker.system.text import decode

_MOST_BYTES = 4 << 20
_MOST_FILES = 20


def scan(file: str) -> Iterator[ModuleMentions]:
    """Nothing for a file that no module tool would read. Raises OSError."""
    is_lua = file.endswith(".lua")
    name, version = file.removesuffix(".lua").split("/")[-2:]
    answers = {"myModuleName": name, "myModuleVersion": version, "myModuleFullName": f"{name}/{version}"}
    files = [file]
    for path in files:
        with open(path, "rb") as opened:
            text = decode(opened.read(_MOST_BYTES))
        if path == file and not (is_lua or text.startswith("#%Module") or file.endswith(RC_FILES)):
            return
        yield (found := scan_lua(text, answers) if is_lua else scan_tcl(text))
        # A path that is worked out most often starts at the module's own folder.
        folder = os.path.dirname(path)
        named = (*found.includes, *(word for word in found.others if found.includes and word.endswith(".tcl")))
        for included in (each for word in named for each in (os.path.join(folder, word), f"{folder}/{word}")):
            if os.path.isfile(included) and included not in files and len(files) < _MOST_FILES:
                files.append(included)
