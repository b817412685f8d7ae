"""Libraries that a recipe gives as further sources, so that the build need not fetch them."""

from pathlib import Path

from stoker.builders import Asking, Builder, Find


def other_source_folders(builder: Builder) -> Asking[list[Path]]:
    """The folders that were unpacked beside the package's own."""
    if len(builder.source_dirs) < 2:
        return []
    found = yield Find("*", builder.build_dir, "dir", tuple(builder.source_dirs[1:]))
    return [folder for folder in found if not builder.source_dirs[0].is_relative_to(folder)]
