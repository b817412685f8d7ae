"""Under `stoker eb -x`, as under `eb -x`, the tools that change files only say so."""

import inspect
from collections.abc import Callable
from typing import Any

from stoker.site.interface.session import current

CHANGING = """apply_regex_substitutions copy_dir copy_file copy_files move_file remove_dir remove_file write_file"""


def is_rehearsal() -> bool:
    session = current()
    return bool(session.settings and ("extended-dry-run", "True") in session.settings.easybuild_said)


def unless_rehearsing(function: Callable[..., Any], *args: object, **kwargs: object) -> Any:
    given = inspect.signature(function).bind(*args, **kwargs).arguments
    if given.get("forced") or given.get("force_in_dry_run"):
        return function(*args, **kwargs)
    return current().say(f"not done in a dry run: {function.__name__} of {next(iter(given.values()))}\n", False)
