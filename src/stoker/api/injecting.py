"""Fetch a recipe's files, and write their checksums into it."""

import os
import shutil
import time
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.lifecycle.dialect import dialect_of
from stoker.recipe.edit.injection import files_of, with_checksums
from stoker.recipe.model import Checksum
from stoker.recipe.reading.reader import parse_recipe, recipe_text
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.sources.fetch import Fetcher
from stoker.sources.verify import digest
from stoker.store.permissions import site_umask
from stoker.system.atomic import replace_file


def inject_checksums(path: str, algorithm: str, settings: Settings, *, overwrite: bool) -> None:
    text = recipe_text(path)
    file = Path(path).resolve()
    original = file.read_bytes()
    recipe = parse_recipe(text, path, dialect=dialect_of(settings), lenient=True)
    sources = [source for part in recipe.parts for source in files_of(recipe, part)]
    if not sources:
        print(f"{path} has no sources or patches")
        return
    if not overwrite and any(part.parameters.get("checksums") for part in recipe.parts):
        raise InputError("this recipe has checksums already", file=path, hint="replace them with --force")
    checksums = {}
    with site_umask(settings), Fetcher(settings, warn) as fetcher:
        fetcher.expect(replace(source, checksums=()) for source in sources)
        for source in sources:
            value = digest(fetcher.fetch(replace(source, checksums=())).path, algorithm)
            checksums[source] = Checksum(algorithm, value)
            print(f"{value}  {source.filename}", flush=True)
            known = {each.value for group in source.checksums for each in group if each.algorithm == algorithm}
            if known and value not in known:
                warn(f"{source.filename} does not match its old checksum")
    content = _encoded_like(original, text, with_checksums(text, recipe, checksums))
    if content == original:
        print(f"{path} has these checksums already")
        return
    if file.read_bytes() != original:
        raise InputError("this recipe was edited while its files were fetched", file=path, hint="try again")
    backup = f"{file}.bak_{time.strftime('%Y%m%d%H%M%S')}_{os.getpid()}"
    shutil.copy2(file, backup)
    replace_file(file, content, file.stat().st_mode & 0o7777, durable=True)
    print(f"Wrote them into {path}; the earlier recipe is {backup}")


def _encoded_like(original: bytes, old: str, new: str) -> bytes:
    """The file keeps its byte order mark and its encoding."""
    for encoding in ("utf-8", "latin-1", "utf-16-le", "utf-16-be"):
        if original.endswith(body := old.encode(encoding, "backslashreplace")):
            return original.removesuffix(body) + new.encode(encoding, "backslashreplace")
    return new.encode()
