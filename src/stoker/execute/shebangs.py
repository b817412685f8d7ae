"""Make scripts find their interpreter on PATH."""

import os
import re
from pathlib import Path

from stoker.actions import Find, FixShebangs
from stoker.execute import files
from stoker.system.text import decode

_FIRST_READ = 4096  # enough to pass over programs without reading them
_CONTROLS = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_NOT_UTF_8 = re.compile(r"[\udc80-\udcff]")


def fix_shebangs(action: FixShebangs) -> None:
    """A link stays a link. What it leads to is fixed only if that lies below the root too."""
    root = action.root.resolve()
    for match in files.find(Find(action.pattern, kind="file"), action.root):
        script = match.resolve()
        text = _script_in(script) if script.is_relative_to(root) else None
        if text is not None and (fixed := _fixed(text, action.language, action.env)) != text:
            _rewrite(script, fixed)


def _script_in(file: Path) -> str | None:
    """None for data, and for a script that carries some: its offsets must not move."""
    with file.open("rb") as stream:
        content = stream.read(_FIRST_READ)
        content += b"" if b"\0" in content else stream.read()
    text = decode(content, keep_bytes=True)
    could_be_written_back = content.endswith(text.encode(errors="surrogateescape"))  # not so UTF-16
    if b"\0" in content or not could_be_written_back:
        return None
    signs_of_data = [_CONTROLS.search(text), _NOT_UTF_8.search(text)]
    is_data = all(signs_of_data) if text.startswith("#!") else any(signs_of_data)
    return None if is_data else text


def _fixed(text: str, language: str, env: str) -> str:
    """A script without a first line gets one. One in another language stays as it is."""
    shebang = f"#!{env} {language}\n"
    if not text.startswith("#!"):
        return shebang + text
    first, _, rest = text.partition("\n")
    return shebang + rest if re.search(rf"[/ ]{language}[^/\s]*(\s|$)", first) else text


def _rewrite(script: Path, text: str) -> None:
    status = script.stat()
    if status.st_nlink > 1:  # another of its names may belong to another install
        script.unlink()
    files.write(script, text)
    os.chmod(script, status.st_mode)
