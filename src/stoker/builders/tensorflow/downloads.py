"""The third-party archives that Bazel downloads, which no recipe lists.

All are fetched before anything is compiled, by commands that get the network only if the user says so.
"""

import re
from pathlib import Path

from stoker.builders import Actions, Builder, Note, Part, Recipe, Settings, at_least
from stoker.builders.network import is_cut_off
from stoker.builders.tensorflow.answers import OWN_PYTHON
from stoker.builders.tensorflow.invocation import Invocation

FOLDER = "t/TensorFlow/bazel"  # below a folder of sources
_FAILED_DOWNLOAD = re.compile(r"Error downloading \[?(\w+://[^\s,\]]+)|No matching distribution found for (\S+)")


def are_allowed(recipe: Recipe, settings: Settings) -> bool:
    return not is_cut_off(recipe.name, settings, "configure", "extensions")


def archive_folder(recipe: Recipe, settings: Settings) -> Path | None:
    """Where Bazel looks first, and keeps what it downloads."""
    folders = [folder / FOLDER for folder in settings.sources]
    to_make = folders[0] if folders and are_allowed(recipe, settings) else None
    return next(filter(Path.is_dir, folders), to_make)


def archives_suffice(part: Part) -> bool:
    """Later versions also run pip."""
    return not at_least(part.version, OWN_PYTHON)


def caution(recipe: Recipe, part: Part, settings: Settings) -> str | None:
    if are_allowed(recipe, settings) or (archives_suffice(part) and archive_folder(recipe, settings)):
        return None
    what = "third-party archives" if archives_suffice(part) else "third-party archives and Python packages"
    return f"Bazel downloads {what} that the recipe does not list, and builds have no network: {_advice(recipe, part)}"


def _advice(recipe: Recipe, part: Part) -> str:
    allow = f"add --allow-network {recipe.name}:configure"
    if not archives_suffice(part):
        return allow
    return f"{allow}, or put the archives in {FOLDER}/ below a folder of --sources"


def fetch(builder: Builder, bazel: Invocation, selections: list[str]) -> Actions:
    """Analysing targets fetches all that they need, and finds those that don't exist."""
    recipe = builder.recipe
    online = are_allowed(recipe, builder.settings)
    yield Note("fetching and analysing Bazel's targets")
    for selection in selections:
        # A server that starts with the network could not be reached by the commands without.
        command = f"{bazel.program(batch=online)} build --nobuild {bazel.options()} {selection}"
        done = yield builder.run(builder.before_step("build"), command, network=online, check=False)
        if not done.exit_code:
            continue
        if failed := _FAILED_DOWNLOAD.search(done.output):
            hint = "check the proxy variables" if online else _advice(recipe, builder.part)
            raise builder.error(f"Bazel could not download {failed[1] or failed[2]}", "name", hint)
        first = re.search(r"(?m)^ERROR: (.*)", done.output)
        reason = first[1] if first else f"it exited with {done.exit_code}"
        raise builder.error(f"Bazel can't analyse the targets: {reason}", "test_targets")
