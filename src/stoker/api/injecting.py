"""Fetch a recipe's files, and write their checksums into it."""

import json
import os
import shutil
import time
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.lifecycle.dialect import dialect_of
from stoker.recipe.edit.injection import files_of, with_checksums
from stoker.recipe.model import Checksum, Recipe, Source
from stoker.recipe.reading.checksums import BY_LENGTH, CHECKSUMS_FILE, read_checksums_file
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
    checksums = _checksums_of(sources, algorithm, settings)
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


def inject_checksums_to_json(recipe: Recipe, algorithm: str, settings: Settings, *, overwrite: bool) -> None:
    """Into the file beside the recipe, whose other entries stay."""
    if algorithm not in BY_LENGTH.values():
        raise InputError(f"{CHECKSUMS_FILE} can't tell {algorithm} from other checksums", hint="use sha256")
    file = Path(recipe.path).with_name(CHECKSUMS_FILE)
    sources = [source for part in recipe.parts for source in files_of(recipe, part)]
    new = {source.filename: checksum.value for source, checksum in _checksums_of(sources, algorithm, settings).items()}
    known = read_checksums_file(str(file.parent))
    if not overwrite and (others := [name for name, value in new.items() if known.get(name, value) != value]):
        raise InputError(f"it has another checksum for {others[0]}", file=file, hint="replace it with --force")
    if known | new != known:
        text = json.dumps(known | new, indent=2, sort_keys=True) + "\n"
        replace_file(
            file.resolve(), text.encode(), file.stat().st_mode & 0o7777 if file.exists() else 0o644, durable=True
        )
        print(f"Wrote them into {file}")


def _checksums_of(sources: list[Source], algorithm: str, settings: Settings) -> dict[Source, Checksum]:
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
    return checksums


def _encoded_like(original: bytes, old: str, new: str) -> bytes:
    """The file keeps its byte order mark and its encoding."""
    for encoding in ("utf-8", "latin-1", "utf-16-le", "utf-16-be"):
        if original.endswith(body := old.encode(encoding, "backslashreplace")):
            return original.removesuffix(body) + new.encode(encoding, "backslashreplace")
    return new.encode()
