"""Whether a failure is the machine's, so that no edit of the recipe is worth a build."""

import re

from stoker.authoring.fix.model import Setback
from stoker.authoring.fix.tidying import script_to_allow

KINDS = {"out-of-memory", "disk-full", "site-limit", "illegal-instruction", "stale-state", "download-failed"}
# A trial's build folder is new, and a recipe that has its own Python does not meet the system's.
RULES_OF_THE_RECIPE = {"old-build-folder", "already-exists", "managed-python"}
_OF_THE_SYSTEM = re.compile(r"/+(usr|opt|etc|s?bin|lib(64)?|include|share|man)(/|$)")


def is_the_machines(setback: Setback) -> bool:
    return may_be_the_machines(setback) and not setback.findings[0].likely


def may_be_the_machines(setback: Setback) -> bool:
    first = next(iter(setback.findings), None)
    if first is None or first.kind not in KINDS or first.rule in RULES_OF_THE_RECIPE:
        return False
    return not (first.kind == "site-limit" and (_is_astray(first.subject, setback) or script_to_allow(setback)))


def _is_astray(path: str, setback: Setback) -> bool:
    """To write to the system's folders or a dependency's is the recipe's fault, though the machine refuses it."""
    own = tuple(str(folder) for folder in (setback.build_dir, setback.install_dir) if folder)
    roots = tuple(f"{root}/" for name, root in setback.env.items() if name.startswith("EBROOT"))
    is_installing = setback.phase in ("build", "install", "extensions")  # `make` alone may install, too
    return is_installing and not path.startswith(own) and bool(_OF_THE_SYSTEM.match(path) or path.startswith(roots))
