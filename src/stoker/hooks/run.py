"""A site's hooks in the process that plans a run: those for the run as a whole, and `parse_hook`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from msgspec.structs import replace

from stoker.errors import InputError, StokerError
from stoker.hooks import names
from stoker.hooks.easyconfig import Defaults, RecipeView, parameters_in
from stoker.hooks.file import Globals, HooksFile, changes, is_literal
from stoker.hooks.reading import globals_changed, names_looked_at, names_used, reached_from
from stoker.hooks.sharing import SharedGlobals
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
        self._carried: set[str] = set()  # the variables of the file that builds change
        self._looked_at: set[str] = set()
        self._known_to_builds: Globals = {}
        self._folder: TemporaryDirectory[str] | None = None
        self._are_builds_ahead = False  # they may have changed the variables since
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
        in_builds = reached_from(file.tree, names.IN_A_BUILD | names.AROUND_COMMANDS)
        self._carried = globals_changed(file.tree, in_builds)
        self._looked_at = self._carried & names_looked_at(in_builds)
        loaded = self._known_to_builds = file.globals()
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
        self._catch_up(names.AFTER_BUILDS)
        if self.file and names.AFTER_BUILDS in self.file.hooks:
            pairs = [(self._entry(recipe, module), Facts(success=ok)) for recipe, module, ok in results]
            self.call(names.AFTER_BUILDS, pairs)

    def end(self, error: BaseException | None) -> None:
        try:
            self._catch_up(*([names.END] if error is None else [names.FAIL, names.CANCEL, names.CRASH]))
            self._call_the_last(error)
        finally:
            if self._folder:
                self._folder.cleanup()
                self._folder, self._known_to_builds = None, {}

    def _call_the_last(self, error: BaseException | None) -> None:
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
        state = HookState(self.variables, self.globals, tuple(sorted(here - again)))
        if self.file is None:
            return state
        now = self.file.globals()
        left = {} if self._are_builds_ahead else changes(self._known_to_builds, now)
        self.globals.update((place, text) for place, text in left.items() if text and is_literal(text))
        self._known_to_builds = now
        if self.settings.backend != "local" or not (self._carried or left or self._folder):
            return state  # as under `eb --job`, each job has its own
        SharedGlobals(self._shared_file()).save(self.file, left)
        self._are_builds_ahead = True
        carried, looked_at = tuple(sorted(self._carried)), tuple(sorted(self._looked_at))
        return replace(state, shared=self._shared_file(), carried=carried, looked_at=looked_at)

    def _shared_file(self) -> str:
        self._folder = self._folder or TemporaryDirectory(prefix="stoker-hooks-", dir=self.settings.tmpdir)
        return os.path.join(self._folder.name, "variables")

    def _catch_up(self, *hooks: str) -> None:
        """With what the builds have left in the file's variables, before these hooks are called."""
        if not (self.file and self._folder):
            return
        shared = SharedGlobals(self._shared_file())
        if not self._are_builds_ahead:
            shared.save(self.file, changes(self._known_to_builds, self.file.globals()))
        lost = shared.load(self.file, self._carried)
        self._known_to_builds, self._are_builds_ahead = self.file.globals(), False
        for hook in hooks:
            for name in sorted(names_used(reached_from(self.file.tree, [hook])).intersection(lost, self._carried)):
                cause = f"{hook} can't have {name}, in which a step's hook keeps an object of its own build"
                hint = "keep its name, version or folder instead"
                raise StokerError(cause, file=self.file.path, line=self.file.line_of(hook), hint=hint)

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
