"""The third-party archives that Bazel downloads, which no recipe lists.

All are fetched before anything is compiled, by the only commands of the build that get the network.
"""

import re
from pathlib import Path

from stoker.builders import Actions, Builder, Note, Part, Recipe, Settings, at_least
from stoker.builders.tensorflow.answers import OWN_PYTHON
from stoker.builders.tensorflow.invocation import Invocation
from stoker.plan.network import may_download

COMMAND = "bazel build --nobuild"
FOLDER = "t/TensorFlow/bazel"  # below a folder of sources
_FAILED_DOWNLOAD = re.compile(r"Error downloading \[?(\w+://[^\s,\]]+)|No matching distribution found for (\S+)")


def archive_folder(recipe: Recipe, settings: Settings) -> Path | None:
    """Where Bazel looks first, and keeps what it downloads."""
    folders = [folder / FOLDER for folder in settings.sources]
    to_make = folders[0] if folders and may_download(recipe.name, settings) else None
    return next(filter(Path.is_dir, folders), to_make)


def archives_suffice(part: Part) -> bool:
    """Later versions also run pip."""
    return not at_least(part.version, OWN_PYTHON)


def lacking(recipe: Recipe, part: Part, settings: Settings) -> str | None:
    """What can only come from the network."""
    if not archives_suffice(part):
        return "third-party archives and Python packages that the recipe does not list"
    if any((folder / FOLDER).is_dir() for folder in settings.sources):
        return None
    return f"third-party archives that the recipe does not list, unless they are in {FOLDER}/ below --sources"


def fetch(builder: Builder, bazel: Invocation, selections: list[str]) -> Actions:
    """Analysing targets fetches all that they need, and finds those that don't exist."""
    recipe = builder.recipe
    online = may_download(recipe.name, builder.settings)
    yield Note("fetching and analysing Bazel's targets")
    for selection in selections:
        # A server that starts with the network could not be reached by the commands without.
        command = f"{bazel.program(batch=online)} build --nobuild {bazel.options()} {selection}"
        done = yield builder.run(builder.before_step("build"), command, network=online, check=False)
        if not done.exit_code:
            continue
        if failed := _FAILED_DOWNLOAD.search(done.output):
            hint = "check the proxy variables" if online else f"leave out --offline, or put it in {FOLDER}/"
            raise builder.error(f"Bazel could not download {failed[1] or failed[2]}", "name", hint)
        first = re.search(r"(?m)^ERROR: (.*)", done.output)
        reason = first[1] if first else f"it exited with {done.exit_code}"
        raise builder.error(f"Bazel can't analyse the targets: {reason}", "test_targets")
