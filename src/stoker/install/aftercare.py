"""What a site may want done once packages are installed. A failure here costs no install, and is a warning."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store.layout import module_root
from stoker.store.permissions import Permissions
from stoker.system.atomic import replace_file
from stoker.versions import version_key

SPIDER_SECONDS = 1800
CACHE_MOVED_IN = "8.7.12"
CACHE_FILES = ("spiderT.lua", "moduleT.lua")  # the one that Lmod reads, and the one that sites know from EasyBuild


def look_after(installed: Sequence[Spec], settings: Settings) -> Iterator[str]:
    """Yields warnings."""
    changed = [spec for spec in installed if spec.mode != "sanity-check-only"]
    for spec in changed:
        if settings.recipe_archive and not spec.host:
            from stoker.recipe.collection.index import file_name_of  # or each worker would load the index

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
    folders = dict.fromkeys([str(module_root(settings)), *os.environ.get("MODULEPATH", "").split(":")])
    table = _run(spider, "-o", "spiderT", ":".join(filter(None, folders))).stdout
    told = re.search(rb"Version (\d[\d.]*)", _run(str(tool), "--version").stderr)
    is_old = told and version_key(told[1].decode()) < version_key(CACHE_MOVED_IN)
    cache = Path.home() / (".lmod.d/.cache" if is_old else ".cache/lmod")
    for name in CACHE_FILES:
        _write(cache / name, table)
    for outdated in cache.glob("spiderT.*.lua*"):  # Lmod's own for this kind of machine would be read first
        outdated.unlink()


def _run(*command: str) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(command, capture_output=True, check=True, timeout=SPIDER_SECONDS)


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    replace_file(file, content)
