"""Gather the sources and patches of recipes without building them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from stoker.install.supplies import fetching_environment
from stoker.lifecycle.registry import files_needed
from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources.gather import Gathered, gather
from stoker.store.permissions import site_umask


def files_of_steps(steps: Sequence[Spec]) -> dict[Source, str]:
    """Each file once, with the first module that needs it."""
    needed_by: dict[Source, str] = {}
    for spec in steps:
        for source in files_needed(spec):
            needed_by.setdefault(source, spec.module)
    return needed_by


def fetch(
    sources: Sequence[Source],
    steps: Sequence[Spec],
    settings: Settings,
    warn: Callable[[str], None],
    mirror: Path | None = None,
) -> Iterator[Gathered]:
    """Each outcome as it comes. The `source_deps` of `steps` are used where they are installed."""
    with site_umask(settings):
        yield from gather(sources, settings, mirror, warn, fetching_environment(steps, settings))
