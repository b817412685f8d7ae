"""What a site may want done once packages are installed. A failure here costs no install, and is a warning."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from stoker.plan.model import Spec
from stoker.recipe.collection.index import file_name_of
from stoker.settings import Settings
from stoker.store.permissions import Permissions
from stoker.system.atomic import replace_file

SPIDER_SECONDS = 1800
LMOD_CACHE = "~/.lmod.d/.cache/moduleT.lua"  # where EasyBuild writes it, so sites point Lmod there


def look_after(installed: Sequence[Spec], settings: Settings) -> Iterator[str]:
    """Yields warnings."""
    changed = [spec for spec in installed if spec.mode != "sanity-check-only"]
    for spec in changed:
        if settings.recipe_archive and not spec.host:
            copy = settings.recipe_archive / spec.recipe.name / file_name_of(spec.recipe.module)
            try:
                permissions = Permissions(settings)
                permissions.make_folder(copy.parent)
                _write(copy, Path(spec.recipe.path).read_bytes())
                permissions.apply_to_file(copy)
            except OSError as error:
                yield f"the recipe of {spec.module} was not archived: {error}"
    if changed and settings.update_modules_tool_cache:
        try:
            _update_lmod_cache(settings)
        except (OSError, subprocess.SubprocessError) as error:
            yield f"the module tool's cache was not updated: {error}"


def _update_lmod_cache(settings: Settings) -> None:
    from stoker.modules.lmod import find_tool

    tool = find_tool()
    spider = tool and shutil.which("spider", path=os.path.dirname(os.path.realpath(tool)))
    if not spider:
        raise FileNotFoundError("Lmod's `spider` was not found")
    folders = dict.fromkeys([str(settings.modules_dir / "all"), *os.environ.get("MODULEPATH", "").split(":")])
    command = [spider, "-o", "moduleT", ":".join(filter(None, folders))]
    table = subprocess.run(command, capture_output=True, check=True, timeout=SPIDER_SECONDS).stdout
    _write(Path(os.path.expanduser(LMOD_CACHE)), table)


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    replace_file(file, content)
