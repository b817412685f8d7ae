"""What no reading of the source can rule out: a builder yields something that is no action."""

from typing import Any

from stoker.errors import StokerError


def no_action(yielded: object, generator: Any) -> StokerError:
    """The error, at the line where the generator or the last that it called has stopped."""
    while hasattr(generator.gi_yieldfrom, "gi_frame"):
        generator = generator.gi_yieldfrom
    hint = "write `yield from` before a generator or a list of actions, and `yield` before one action"
    file, line = generator.gi_code.co_filename, generator.gi_frame.f_lineno
    return StokerError(f"the builder yields {yielded!r:.80}, which is no action", file=file, line=line, hint=hint)
