"""What a hook gets as `ec` and `self.cfg`: a recipe's parameters, to read and to change."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from stoker.hooks.toolchain import ToolchainView
from stoker.hooks.view import View
from stoker.recipe.easyblocks import parameters_of
from stoker.recipe.model import Part, Recipe
from stoker.recipe.parameters import ALTERNATIVE_NAMES, COMMON, default_of
from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.log import SiteLog

Defaults = Callable[[str], Mapping[str, Any]]
"""The defaults of an easyblock's own parameters, as far as they are known."""


class RecipeView(View):
    """As `parse_hook` sees it: with templates unresolved, and with lists and dicts that can be changed in place."""

    _called = "ec"
    _easybuilds = frozenset({
        "build_specs", "easyblock", "enable_templating", "full_mod_name", "hidden", "iterate_options", "iterating",
        "mod_subdir", "multi_deps", "rawtxt", "set_default_module", "short_mod_name", "software_license",
        "template_values", "validation", "parallel",
    })  # fmt: skip

    def __init__(
        self, recipe: Recipe, part: Part, defaults: Defaults, own: Container[str], notes: dict[str, Any] | None = None
    ) -> None:
        super().__init__(own, notes)
        self._recipe = recipe
        self._part = part
        self._defaults = defaults
        self._values = deepcopy(part.parameters)
        self._lent: dict[str, Any] = {}  # the defaults that were handed out, as they were then

    @property
    def name(self) -> str:
        return str(self["name"])

    @property
    def version(self) -> str:
        return str(self["version"])

    @property
    def easyblock(self) -> Any:
        return self["easyblock"]

    @property
    def path(self) -> str:
        return self._recipe.path

    @property
    def log(self) -> SiteLog:
        return SiteLog()

    @property
    def toolchain(self) -> ToolchainView:
        return ToolchainView(lambda: self["toolchain"], lambda: self["toolchainopts"] or {})

    def __contains__(self, key: str) -> bool:
        key = ALTERNATIVE_NAMES.get(key, key)
        if key in COMMON or key in self._values:
            return True
        if (known := parameters_of(self._part.easyblock)) is None:
            raise not_offered(f"the parameter {key} of the easyblock {self._part.easyblock}")
        return key in known

    def __getitem__(self, key: str) -> Any:
        return self.get_ref(key)

    def __setitem__(self, key: str, value: Any) -> None:
        key = self._known(key, "setting")
        self._values[key] = value

    def get(self, key: str, default: Any = None, resolve: bool = True) -> Any:
        return default if key not in self else self[key] if resolve else self.get_ref(key)

    def get_ref(self, key: str) -> Any:
        key = self._known(key, "getting")
        if key not in self._values:
            self._lent[key] = self._default(key)
            self._values[key] = deepcopy(self._lent[key])
        return self._values[key]

    def update(self, key: str, value: Any, allow_duplicate: bool = True) -> None:
        """Add to a value."""
        old = self.get_ref(key)
        if not isinstance(value, str | list | tuple | dict):
            raise EasyBuildError(f"Can't update {key} with {value!r}, which is no string, list, tuple or dictionary")
        items: Any = [value] if isinstance(value, str) else value
        if isinstance(old, str):
            for item in items:
                if allow_duplicate or f" {item} " not in f" {old} ":
                    old += f" {item} "
            self[key] = old
        elif isinstance(old, list | tuple):
            new = list(old)
            new.extend(item for item in items if allow_duplicate or item not in new)
            self[key] = type(old)(new)
        elif isinstance(old, dict):
            self[key] = old | {name: each for name, each in dict(items).items() if allow_duplicate or name not in old}
        else:
            raise EasyBuildError(f"Can't update {key}, because it's not a string, list, tuple or dictionary")

    def asdict(self) -> "AllParameters":
        return AllParameters(self)

    @contextmanager
    def disable_templating(self) -> Iterator[None]:
        yield

    def _known(self, key: str, doing: str) -> str:
        if key not in self:
            raise EasyBuildError(f"Use of unknown easyconfig parameter '{key}' when {doing} parameter value")
        return ALTERNATIVE_NAMES.get(key, key)

    def _default(self, key: str) -> Any:
        if key in COMMON:
            return default_of(key)
        if key not in (defaults := self._defaults(self._part.easyblock)):
            raise not_offered(f"the default of {key} for {self._part.easyblock}")
        return defaults[key]


class AllParameters(Mapping[str, Any]):
    """The answer of `asdict`. It looks a default up only when asked, as some are not known."""

    def __init__(self, view: RecipeView) -> None:
        self._view = view
        self._replaced: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._replaced and key not in self._view:
            raise KeyError(key)
        return self._replaced[key] if key in self._replaced else self._view[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._replaced[key] = value

    def __iter__(self) -> Iterator[str]:
        return iter({**COMMON, **(parameters_of(self._view._part.easyblock) or {}), **self._view._values})

    def __len__(self) -> int:
        return sum(1 for _ in self)


def parameters_in(view: RecipeView) -> dict[str, Any]:
    """As a recipe would write them now."""
    return {key: value for key, value in view._values.items() if key not in view._lent or view._lent[key] != value}


def notes_in(view: View) -> dict[str, Any]:
    return view._notes
