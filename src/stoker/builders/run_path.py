"""The RPATH that each link of a build gets."""

import re
from collections.abc import Iterable
from pathlib import Path

from stoker.builders.context import BuildContext
from stoker.toolchains.wrappers import RunPath, is_worth_an_entry


def own_entries(install: Path) -> list[str]:
    """EasyBuild's wrappers add the same."""
    return [f"{install}/lib", f"{install}/lib64", "$ORIGIN", "$ORIGIN/../lib", "$ORIGIN/../lib64"]


def run_path(context: BuildContext, library_dirs: Iterable[str]) -> RunPath:
    install, settings = context.install_dir, context.settings
    passing = [str(context.build_dir), str(context.scratch_dir)]
    others = [
        folder
        for folder in library_dirs
        if is_worth_an_entry(folder)
        and not any(Path(folder).is_relative_to(gone) for gone in passing)
        and not any(re.match(pattern, folder) for pattern in settings.rpath_filter)
    ]
    roots = [str(package.root) for package in context.loaded.values() if is_worth_an_entry(f"{package.root}/lib")]
    return RunPath(
        entries=list(dict.fromkeys([*map(str, settings.rpath_override_dirs), *own_entries(install), *others])),
        filters=settings.rpath_filter,
        lasting=[
            str(install),
            str(settings.software_dir),
            *(root for root in roots if not Path(root).is_relative_to(settings.software_dir)),
        ],
        passing=[*passing, str(settings.build_dir), context.env.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp"],
    )
