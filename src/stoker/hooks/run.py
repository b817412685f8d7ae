"""A site's hooks in the process that plans a run: those for the run as a whole, and `parse_hook`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from msgspec.structs import replace

from stoker.errors import InputError, StokerError
from stoker.hooks import names
from stoker.hooks.easyconfig import Defaults, RecipeView, parameters_in
from stoker.hooks.file import Globals, HooksFile, changes, is_literal
from stoker.hooks.reading import globals_changed, names_used, reached_from
from stoker.hooks.state import HookState
from stoker.hooks.view import Facts
from stoker.naming import Placement
from stoker.recipe.model import Recipe, ToolchainName
from stoker.settings import Settings
from stoker.site.interface.errors import EasyBuildError, UnofferedUse, not_offered
from stoker.site.interface.session import SiteSession
from stoker.toolchains.hierarchy import Recipes, hierarchy


class RunHooks:
    """Making one runs `start_hook`."""

    def __init__(self, path: Path, settings: Settings, defaults: Defaults, stream: TextIO | None) -> None:
        self.settings = settings
        self.stream = stream  # for what hooks print; None: standard error
        self.recipes: Recipes | None = None  # where toolchains are found
        self.file: HooksFile | None = None  # None: only `eb` can run any of it
        self.obstacle = ""  # why no package can be built without `eb`
        self.variables: tuple[str, ...] = ()  # those that the start has set
        self.globals: Globals = {}  # as the start has left them
        self.unparsed: dict[str, str] = {}  # by a recipe's path, why `parse_hook` could not be run on it
        self._has_left_globals = False
        self._defaults = defaults
        self._parsed: dict[int, tuple[Recipe, Recipe]] = {}
        try:
            with self._printing():
                self._start(path)
        except UnofferedUse as use:
            self.file, self.obstacle = None, in_one_line(use)

    def _start(self, path: Path) -> None:
        environment = dict(os.environ)
        file = HooksFile(path, self._session())
        in_builds = globals_changed(file.tree, reached_from(file.tree, names.IN_A_BUILD | names.AROUND_COMMANDS))
        if shared := in_builds & names_used(reached_from(file.tree, names.AFTER_A_RUN)):
            line = min(filter(None, map(file.line_of, names.AFTER_A_RUN)), default=1)
            self.obstacle = f"{path}:{line}: the hooks carry {min(shared)} from the builds to the end of the run"
            self.file = file if names.START not in file.hooks else None
            file.hooks = {name: hook for name, hook in file.hooks.items() if name == names.PARSE}
            return
        loaded = file.globals()
        file.call(names.START, self._session())
        written = file.variables_used().written
        self.file, self.variables = file, tuple(sorted({*changes(environment, dict(os.environ)), *written}))
        self._keep_globals(file, loaded, names.START)
        for name in self.variables:
            if name.endswith("PATH"):  # a build's own is made up of its modules
                self.obstacle = f"{path}:{file.line_of(names.START) or 1}: the hooks change {name} for the whole run"

    def _keep_globals(self, file: HooksFile, before: Globals, hook: str) -> None:
        for place, text in changes(before, file.globals()).items():
            self._has_left_globals = True
            if text and is_literal(text):
                self.globals[place] = text
            elif (name := place.partition(":")[2]) in names_used(reached_from(file.tree, names.IN_A_BUILD)):
                self.obstacle = f"{file.path}:{file.line_of(hook)}: {hook} leaves more than plain data in {name}"

    def parsed(self, recipe: Recipe) -> Recipe:
        """As `parse_hook` leaves it. A recipe that it has made or seen is not shown to it again."""
        if id(recipe) not in self._parsed:
            new = self._parse(recipe)
            self._parsed[id(recipe)] = self._parsed[id(new)] = (recipe, new)
        return self._parsed[id(recipe)][1]

    def _parse(self, recipe: Recipe) -> Recipe:
        if self.file is None or names.PARSE not in self.file.hooks:
            return recipe
        view = RecipeView(recipe, recipe.package, self._defaults, self.file.own_attributes)
        environment = dict(os.environ)
        try:
            self.call(names.PARSE, view)
        except UnofferedUse as use:
            self.unparsed[recipe.path] = in_one_line(use)
            return recipe
        finally:  # the build runs the hook again, and gets its variables then
            set_variables(changes(dict(os.environ), environment))
        if (parameters := parameters_in(view)) == recipe.package.parameters:
            return recipe
        from stoker.recipe.reading.reader import with_parameters

        try:
            changed = (key for key, value in parameters.items() if recipe.package.parameters.get(key) != value)
            return replace(with_parameters(recipe, parameters), set_by_hooks=tuple(changed))
        except InputError as error:
            cause = f"after parse_hook, {recipe.path} is wrong: {error.cause}"
            raise InputError(cause, file=self.file.path, line=self.file.line_of(names.PARSE), hint=error.hint) from None

    def before_builds(self, recipes: Sequence[tuple[Recipe, Placement]]) -> None:
        """Each recipe comes with its module. Afterwards `obstacle` may be set."""
        if self.file is None or names.BEFORE_BUILDS not in self.file.hooks:
            return
        entries = [self._entry(*each) for each in recipes]
        given, before = list(entries), self.file.globals()
        try:
            self.call(names.BEFORE_BUILDS, given)
        except UnofferedUse as use:
            self.obstacle = in_one_line(use)
            del self.file.hooks[names.BEFORE_BUILDS]
            return
        self._keep_globals(self.file, before, names.BEFORE_BUILDS)
        views = ((entry["ec"], recipe) for entry, (recipe, _) in zip(entries, recipes, strict=True))
        if given != entries or any(parameters_in(view) != recipe.package.parameters for view, recipe in views):
            cause = f"{names.BEFORE_BUILDS} changes what is to be built, which is planned by then"
            line = self.file.line_of(names.BEFORE_BUILDS)
            raise StokerError(cause, file=self.file.path, line=line, hint="change recipes in parse_hook")

    def after_builds(self, results: Sequence[tuple[Recipe, Placement, bool]]) -> None:
        if self.file and names.AFTER_BUILDS in self.file.hooks:
            pairs = [(self._entry(recipe, module), Facts(success=ok)) for recipe, module, ok in results]
            self.call(names.AFTER_BUILDS, pairs)

    def end(self, error: BaseException | None) -> None:
        if error is None:
            self.call(names.END)
        elif isinstance(error, KeyboardInterrupt):
            self.call(names.CANCEL, error)
        elif isinstance(error, StokerError | OSError):
            self.call(names.FAIL, EasyBuildError("%s", str(error)))
        else:
            self.call(names.CRASH, error)

    def call(self, name: str, *arguments: Any) -> None:
        if self.file:
            with self._printing():
                self.file.call(name, self._session(), *arguments)

    def for_builds(self) -> HookState:
        here = (names.BEFORE_A_BUILD | names.AFTER_A_RUN).intersection(self.file.hooks if self.file else ())
        again = {names.PARSE, *([names.START] if self._has_left_globals else [])}  # `eb` has its own copy
        return HookState(self.variables, self.globals, tuple(sorted(here - again)))

    def _entry(self, recipe: Recipe, module: Placement) -> Facts:
        view = RecipeView(recipe, recipe.package, self._defaults, ())
        hidden = "/." in module.name
        return Facts(ec=view, spec=recipe.path, full_mod_name=module.path, short_mod_name=module.name, hidden=hidden)

    def _session(self) -> SiteSession:
        return SiteSession(self.settings, hierarchy=self._hierarchy, recipe_of=self._recipe_of)

    def _recipe_of(self, module: str) -> Recipe | None:
        recipe = self.recipes.find(module) if self.recipes else None
        return recipe and self.parsed(recipe)

    def _hierarchy(self, name: str, version: str) -> list[tuple[str, str]]:
        if self.recipes is None:
            raise not_offered("get_toolchain_hierarchy at the start")
        return toolchains_up_to(self.recipes, name, version)

    @contextmanager
    def _printing(self) -> Iterator[None]:
        with redirect_stdout(self.stream or sys.stderr) as stream:
            try:
                yield
            finally:
                stream.flush()


def toolchains_up_to(recipes: Recipes, name: str, version: str) -> list[tuple[str, str]]:
    if name != "system" and not recipes.has(f"{name}/{version}"):
        raise StokerError(f"there is no recipe for the toolchain {name}/{version}")
    return [(each.name, each.version) for each in reversed(hierarchy(ToolchainName(name, version), recipes))]


def in_one_line(use: StokerError) -> str:
    return str(StokerError(use.cause, file=use.file, line=use.line))


def set_variables(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
