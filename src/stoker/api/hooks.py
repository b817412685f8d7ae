"""The hooks that go around a whole run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from stoker.errors import StokerError
from stoker.lifecycle.site import RUN, run_hooks
from stoker.report.console import complain, warn
from stoker.settings import Settings


@contextmanager
def hooked_run(stream: TextIO) -> Iterator[None]:
    """The outermost of these ends the hooks that were started, so an easystack is one run. They print to `stream`."""
    if RUN.stream:
        yield
        return
    RUN.stream = stream
    for hooks in RUN.hooks.values():
        hooks.stream = stream
    try:
        yield
    except BaseException as error:
        RUN.error = error
        raise
    finally:
        ending, RUN.stream, RUN.error = RUN.error, None, None
        has_built, RUN.has_built = RUN.has_built, False
        for hooks in RUN.hooks.values() if ending or has_built else ():
            try:
                hooks.end(ending)
            except StokerError as failure:
                if ending is None:
                    raise
                complain(failure)  # it must not hide the first


def note_nothing_to_build(settings: Settings) -> None:
    """EasyBuild goes through its loop all the same."""
    if hooks := run_hooks(settings):
        hooks.before_builds([])
        hooks.after_builds([])
        RUN.has_built = True


def warn_of_unparsed(settings: Settings) -> None:
    """For a list of recipes, which says nothing of who builds them."""
    hooks = run_hooks(settings)
    if settings.hooks is None or (hooks and hooks.file):
        reasons = list(hooks.unparsed.values()) if hooks else []
    elif b"parse_hook" in settings.hooks.read_bytes():
        reasons = [hooks.obstacle if hooks else f"with --hooks-for, only `eb` runs {settings.hooks}"]
    else:
        return
    for reason in dict.fromkeys(reasons):
        warn(f"this list lacks what the parse_hook changes: {reason}")


def warn_of_uncalled(settings: Settings) -> None:
    """For a run that only fetches."""
    if (hooks := run_hooks(settings)) and (file := hooks.file):
        for name in sorted(file.hooks.keys() & {"pre_fetch_hook", "post_fetch_hook", "end_hook"}):
            warn(f"{file.path}:{file.line_of(name) or 1}: {name} is called only in a run that builds")
