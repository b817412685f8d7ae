"""What the start of a run hands to the hooks of each build, which run in other processes or on other machines."""

from msgspec import Struct


class HookState(Struct, frozen=True):
    variables: tuple[str, ...] = ()  # those that hooks have set; a worker inherits their values
    globals: dict[str, str] = {}  # of the hooks file
    done: tuple[str, ...] = ()  # the hooks that stoker runs once, and `eb` must not


UNOFFERED_HINT = "with `eb` on PATH, stoker hands such a package to it"
"""It marks the failure of a build whose hook used a part of EasyBuild that stoker lacks."""
