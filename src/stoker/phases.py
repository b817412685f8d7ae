"""The phases of an install, in order."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any


class Phase(StrEnum):
    FETCH = "fetch"
    UNPACK = "unpack"
    PATCH = "patch"
    PREPARE = "prepare"
    CONFIGURE = "configure"
    BUILD = "build"
    TEST = "test"
    INSTALL = "install"
    EXTENSIONS = "extensions"
    POST_INSTALL = "post-install"
    MODULE = "module"
    SANITY = "sanity"
    AUDIT = "audit"
    COMMIT = "commit"


BUILDER_PHASES = tuple(phase for phase in Phase if phase not in (Phase.FETCH, Phase.AUDIT, Phase.COMMIT))
"""Those that consist of a builder's actions."""

SKIPPED_BY = {
    "source": Phase.UNPACK,
    "extract": Phase.UNPACK,
    "patch": Phase.PATCH,
    "prepare": Phase.PREPARE,
    "configure": Phase.CONFIGURE,
    "build": Phase.BUILD,
    "test": Phase.TEST,
    "install": Phase.INSTALL,
    "extensions": Phase.EXTENSIONS,
    "postproc": Phase.POST_INSTALL,
    "sanitycheck": Phase.SANITY,
}
"""The words of a recipe's `skipsteps` that stoker honours."""

STOPS: dict[str, Phase | None] = {
    "ready": Phase.UNPACK,
    "extract": Phase.PATCH,
    "patch": Phase.PREPARE,
    "prepare": Phase.CONFIGURE,
    "configure": Phase.BUILD,
    "build": Phase.TEST,
    "test": Phase.INSTALL,
    "install": Phase.EXTENSIONS,
    **dict.fromkeys(("extensions", "postiter"), Phase.POST_INSTALL),
    "postproc": Phase.MODULE,
    **dict.fromkeys(("sanitycheck", "cleanup"), Phase.AUDIT),
    **dict.fromkeys(("module", "permissions", "package", "testcases")),
}
"""EasyBuild's steps, with the phase that follows each. From `module` on, the install is whole."""


def stop_in(parameters: Mapping[str, Any]) -> Phase | None:
    """The phase before which a recipe's own `stop` ends its build."""
    return STOPS.get("ready" if parameters.get("stop") == "fetch" else str(parameters.get("stop")))
