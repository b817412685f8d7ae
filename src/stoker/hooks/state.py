"""What the start of a run hands to the hooks of each build, which run in other processes or on other machines."""

from msgspec import Struct


class HookState(Struct, frozen=True):
    variables: tuple[str, ...] = ()  # those that hooks have set; a worker inherits their values
    globals: dict[str, str] = {}  # of the hooks file
    done: tuple[str, ...] = ()  # the hooks that stoker runs once, and `eb` must not
    shared: str = ""  # the file through which the builds on this machine pass on the variables of the hooks file
    carried: tuple[str, ...] = ()  # those of them that builds change
    looked_at: tuple[str, ...] = ()  # those that builds also read, which therefore take turns
    has_the_turn: bool = False


class HookTraces(Struct):
    """What the hooks of a build leave for its manifest."""

    rights: dict[str, tuple[int, str]] = {}  # by relative path, the mode and perhaps the group that a late hook gave
    unkeyed: str = ""  # the first thing that a hook learnt of the machine and the key lacks, with its file and line
    has_no_files: bool = False  # a hook asked for the module alone


UNOFFERED_HINT = "with `eb` on PATH, stoker hands such a package to it"
"""It marks the failure of a build whose hook used a part of EasyBuild that stoker lacks."""
