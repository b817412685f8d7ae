"""What the offered functions know of the run that they serve."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.site.interface.errors import not_offered


def _print(text: str, is_warning: bool) -> None:
    print(text, end="", file=sys.stderr if is_warning else sys.stdout, flush=True)


def _ignore(*_: object, **__: object) -> None:
    return None


@dataclass
class SiteSession:
    settings: Settings | None = None
    _: KW_ONLY
    say: Callable[[str, bool], None] = _print  # the text as EasyBuild prints it, and whether it is for stderr
    log: Callable[[str], None] = _ignore
    hierarchy: Callable[[str, str], Sequence[tuple[str, str]]] | None = None  # of a toolchain, lowest first
    recipe_of: Callable[[str], Recipe | None] | None = None  # a module, as `parse_hook` leaves it
    set_option: Callable[[str, Any], None] | None = None  # makes a changed build option count
    command_hook: Callable[..., Any] = _ignore  # "pre" or "post", then the arguments of that run_shell_cmd hook
    options: Mapping[str, Any] = field(default_factory=dict)  # build options besides, or instead of, the settings'
    options_read: dict[str, Any] = field(default_factory=dict)

    def needs_settings(self, what: str) -> Settings:
        if self.settings is None:
            raise not_offered(what)
        return self.settings


active: list[SiteSession] = []


def current() -> SiteSession:
    return active[-1] if active else SiteSession()
