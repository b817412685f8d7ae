"""A public recipe with a row's changes."""

import re
from pathlib import Path
from typing import Any

from stoker.recipe.collection.index import default_collection
from stoker.recipe.reading.reader import parse_recipe
from twin.shell import TwinError


def derive_recipe(row: dict[str, Any], folder: Path, ending: str = "") -> Path:
    """Write the public recipe, followed by the row's changes to it."""
    public = next(default_collection().glob(f"?/*/{row['recipe']}"), None)
    if public is None:
        raise TwinError(f"{default_collection()} has no {row['recipe']}")
    text = public.read_text()
    if "version" in row:
        text = re.sub(r"(?m)^version = .*", f"version = {row['version']!r}", text, count=1)
    if "easyblock" in row:  # eb takes the first that it finds in the text
        text = re.sub(r"(?m)^easyblock = .*", f"easyblock = {row['easyblock']!r}", text, count=1)
    text += "\n# Changes for the real stack\n"
    if sources := [source for source in row.get("sources", ()) if source.get("listed", True)]:
        patches = row.get("patches", [])
        text += f"sources = {[source['file'] for source in sources]}\nsource_urls = []\npatches = {patches}\n"
        text += f"checksums = {[source.get('sha256') for source in sources] + [None] * len(patches)}\n"
    text += row.get("changes", "") + ending
    local = folder / f"{parse_recipe(text, str(public)).module.replace('/', '-')}.eb"
    if not local.exists() or local.read_text() != text:
        local.write_text(text)
    return local
