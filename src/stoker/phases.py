"""The phases of an install, in order."""

from enum import StrEnum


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
