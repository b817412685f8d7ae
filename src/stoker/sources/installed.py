"""What the prefix tells of a file without a note: the first install since it came was the one that it was got for."""

from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path

from stoker.errors import StokerError
from stoker.recipe.model import Source
from stoker.settings import Settings


def built_from(file: Path, source: Source, settings: Settings) -> Iterator[list[Source]]:
    """The sources of its name in each install that has some and is younger than the file, from the oldest on."""
    with suppress(OSError):
        came = file.stat().st_ctime_ns
        kept = settings.software_dir.glob(f"{escape(source.owner)}/*/easybuild/*.eb")
        for made, path in sorted((path.stat().st_ctime_ns, path) for path in kept):
            if made >= came and (namesakes := _sources_named(source.filename, path)):
                yield namesakes


def _sources_named(filename: str, recipe: Path) -> list[Source]:
    from stoker.recipe.reading.reader import read_recipe  # only a file with neither note nor checksum needs it

    try:
        parts = read_recipe(recipe, lenient=True).parts
        return [source for part in parts for source in part.sources if source.filename == filename]
    except StokerError:
        return []
