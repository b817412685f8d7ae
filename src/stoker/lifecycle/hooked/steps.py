"""Calling the hooks of one build.

Each call is an action, whose answer tells all that the hook changed in memory. So a resumed build has those changes
again without repeating what the hook did to files.
"""

import os
from ast import literal_eval
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from functools import cache, cached_property
from io import StringIO
from pathlib import Path
from typing import Any

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from stoker.actions import CORES, Actions, Asking, CallHook, ChangeDir, HookCall, Note, SetEnv
from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.hooks import names
from stoker.hooks.easyconfig import RecipeView, parameters_in
from stoker.hooks.file import HooksFile, changes, is_literal
from stoker.hooks.run import set_variables, toolchains_up_to
from stoker.hooks.sharing import SharedGlobals
from stoker.hooks.spying import Doings, spying
from stoker.hooks.state import UNOFFERED_HINT, HookState, HookTraces
from stoker.lifecycle.dialect import index_for
from stoker.lifecycle.hooked.easyblock import BuilderView, BuildRecipeView, module_path
from stoker.lifecycle.hooked.options import ChangedOptions, checked
from stoker.lifecycle.hooked.outside import lend_dot_files, unkeyed
from stoker.lifecycle.hooked.rights import AFTER_PERMISSIONS, noting_rights
from stoker.lifecycle.registry import obstacle_for
from stoker.lifecycle.site import defaults_of
from stoker.plan.circumstances import is_of_the_session
from stoker.plan.site_code import files_in_key, idle_hooks, names_in_builds, variables_overlooked
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import with_parameters
from stoker.site.interface.commands import RunShellCmdResult
from stoker.site.interface.errors import UnofferedUse
from stoker.site.interface.session import SiteSession
from stoker.store import layout
from stoker.store.recording import keep_copies


class Effects(Struct, omit_defaults=True):
    """Values go by their `repr`."""

    parameters: dict[str, tuple[str, str]] = {}  # as the hook found it, and as it left it
    variables: dict[str, str | None] = {}
    options: dict[str, Any] = {}  # build options
    notes: str = ""  # its attributes on `self` and on `self.cfg`
    globals: dict[str, str | None] = {}
    folder: str = ""
    messages: list[tuple[str, bool]] = []  # and whether each is a warning
    result: str | None = None  # unless it is the text that the hook was given
    traces: HookTraces | None = None


class Deferred(Struct, frozen=True):
    """An argument that only the files can tell, so not a dry run or a replay."""

    label: str
    value: Callable[[], str]

    def __repr__(self) -> str:
        return self.label


class StepHooks:
    def __init__(self, context: BuildContext, state: HookState) -> None:
        self.context = context
        self.environments: list[dict[str, str]] = []  # that the build will return to; they follow the hooks' variables
        self.is_unpacked = False
        self.options = ChangedOptions()
        self.traces = HookTraces()
        self.module_draft: Path | None = None  # what hooks find at the module's path
        self._state = state
        self._shared = SharedGlobals(state.shared) if state.shared else None
        self._written: set[str] = set()
        self._notes: dict[int, list[dict[str, Any]]] = {}
        self._variables: dict[str, str | None] = {name: os.environ.get(name) for name in state.variables}
        self._is_live = False
        assert context.settings.hooks is not None
        with _as_a_failure(), redirect_stdout(StringIO()), redirect_stderr(StringIO()):  # it was said at the start
            self._file = HooksFile(context.settings.hooks, SiteSession(context.settings))
            self._file.restore(dict(state.globals))
            self._lost = self._shared.load(self._file) if self._shared else []
            self._parse_again()
        self._shares = self._shared and names_in_builds(context.spec.recipe, self._file.path) & set(state.carried)
        self._idle = idle_hooks(context.spec.recipe, context.settings.hooks)

    def _parse_again(self) -> None:
        """As in EasyBuild. What counts here is what it leaves for the other hooks."""
        if self.context.dry_run or not self._file.may_leave_state(names.PARSE):
            return
        recipe = self._index.load(self.context.spec.recipe.path)
        view = RecipeView(recipe, recipe.package, defaults_of, self._file.own_attributes, self._notes_of(None)[1])
        before = dict(os.environ)
        self._file.variables_used()
        self._file.call(names.PARSE, self._session(), view)
        self._variables |= self._variables_set(before)

    def _variables_set(self, before: dict[str, str]) -> dict[str, str | None]:
        """Also those that the site had with that very value, which the build has not."""
        use, context = self._file.variables_used(), self.context
        sites = (use.read.keys() & before.keys()) - context.env.keys() - self._variables.keys()
        for name in variables_overlooked(context.spec.recipe, self._file.path, sites):
            if not is_of_the_session(name):
                file, line = use.read[name]
                cause = f"a hook reads the variable {name} by a computed name, so the build's key lacks it"
                raise StokerError(cause, file=file, line=line, hint=f"spell the name out, or pass --keep-env {name}")
        again = {name: os.environ.get(name) for name in sorted(use.written) if name not in context.env}
        return again | changes(before, dict(os.environ))

    @cached_property
    def _index(self) -> RecipeIndex:
        return index_for(replace(self.context.settings, index_dir=None), lenient=True)

    def _hierarchy(self, name: str, version: str) -> list[tuple[str, str]]:
        return toolchains_up_to(self._index, name, version)

    def _session(self, **more: Any) -> SiteSession:
        return SiteSession(self.context.settings, hierarchy=self._hierarchy, recipe_of=self._recipe_of, **more)

    def _recipe_of(self, module: str) -> Recipe | None:
        if (recipe := self._index.find(module)) is None:
            return None
        view = RecipeView(recipe, recipe.package, defaults_of, self._file.own_attributes)
        self._file.call(names.PARSE, self._session(say=lambda *_: None), view)
        return with_parameters(recipe, parameters_in(view))

    def has(self, name: str) -> bool:
        return name in self._file.hooks and name not in self._idle

    def begin(self) -> Actions:
        for name in sorted(set(self._lost).intersection(self._shares or (), self._state.looked_at)):
            yield Note(
                f"{self._file.path}: its hooks lack what an earlier build left in {name}, an object of its own", True
            )
        yield from self.set_variables()

    def set_variables(self) -> Actions:
        """Those of the run, and of `parse_hook`."""
        if self._variables:
            yield from self._set(self._variables)

    def call(self, name: str, builder: Builder, *arguments: Any, **keywords: Any) -> Asking[str | None]:
        """Answers with the text that the hook returns. The hooks around commands get no `self`."""

        def run(cwd: Path, log: Callable[[str], None]) -> Any:
            self._is_live = True
            with _as_a_failure(), self._sharing():
                return to_builtins(self._run(name, builder, cwd, log, arguments, keywords))

        self._is_live = False
        answer = yield CallHook(name, builder.name, HookCall(run, repr(arguments)))
        effects = convert(answer or {}, Effects)
        if not self._is_live:
            self._recall(name, builder, effects)
        builder.part.parameters.update((key, literal_eval(new)) for key, (_, new) in effects.parameters.items())
        if effects.traces:
            self.traces.rights |= effects.traces.rights
            self.traces.unkeyed = self.traces.unkeyed or effects.traces.unkeyed
        self.options.apply(effects.options, builder)
        self.traces.has_no_files = self.options.is_module_only
        if effects.variables:
            yield from self._set(effects.variables)
        if effects.folder:
            builder.work_dir = Path(effects.folder)
            yield ChangeDir(builder.work_dir)
        for text, is_warning in effects.messages:
            yield Note(text, warning=is_warning)
        return effects.result

    @contextmanager
    def _sharing(self) -> Iterator[None]:
        if not (self._shared and self._shares):
            yield
            return
        with nullcontext() if self._state.has_the_turn else self._shared.locked():
            if not self._state.has_the_turn:
                self._shared.load(self._file, self._shares)
            before = self._file.globals()
            try:
                yield
            finally:
                self._shared.save(self._file, changes(before, self._file.globals()))

    def _set(self, variables: dict[str, str | None]) -> Actions:
        for environment in self.environments:
            for name, value in variables.items():
                environment.pop(name, None)
                environment.update({} if value is None else {name: value})
        yield SetEnv(variables)

    def _notes_of(self, builder: Builder | None) -> list[dict[str, Any]]:
        """Those on `self` and those on `self.cfg`. A part begins with the latter of its package."""
        key = id(builder) if builder and builder.parent else 0
        return self._notes.setdefault(key, [{}, dict(self._notes_of(None)[1]) if key else {}])

    def _run(
        self,
        name: str,
        builder: Builder,
        cwd: Path,
        log: Callable[[str], None],
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Effects:
        file, effects, notes = self._file, Effects(), self._notes_of(builder)
        arguments = tuple(each.value() if isinstance(each, Deferred) else each for each in arguments)
        cfg = BuildRecipeView(builder, file.own_attributes, notes[1], is_unpacked=self.is_unpacked)
        view = BuilderView(builder, cfg, file.own_attributes, notes[0], hook=name)
        subject = () if name in names.AROUND_COMMANDS else (view,)

        def say(text: str, is_warning: bool) -> None:
            effects.messages.append((text.strip().removeprefix("== ").removeprefix("WARNING: "), is_warning))

        def around_command(when: str, *given: Any, **named: Any) -> Any:
            return file.call(f"{when}_run_shell_cmd_hook", plain_session(), *given, **named)

        def plain_session() -> SiteSession:
            options = self.options.values | effects.options
            return self._session(say=say, log=log, options=options, set_option=set_option)

        def set_option(key: str, value: Any) -> None:
            effects.options[key] = checked(key, value, builder, self.context.settings, name)

        if "work_dir" in keywords:
            keywords = keywords | {"work_dir": str(cwd / (keywords["work_dir"] or ""))}
        if "exit_code" in keywords:
            facts = (keywords[fact] for fact in RunShellCmdResult._fields[1:])
            keywords["shell_cmd_result"] = RunShellCmdResult(arguments[0], *facts)
        session, earlier = plain_session(), file.globals()
        session.hierarchy = self._hierarchy
        if subject:
            session.command_hook = around_command
        with self._in_the_build(cwd, log, effects), self._tracing(name, effects):
            result = file.call(name, session, *subject, *arguments, **keywords)
        effects.result = result if isinstance(result, str) and result not in arguments[-1:] else None
        if changed := view.changed_in_place():
            raise UnofferedUse(f"self.{changed} for changing", str(file.path), file.line_of(name))
        effects.globals, effects.notes = changes(earlier, file.globals()), repr(notes)
        effects.parameters = self._changed_parameters(name, builder, cfg)
        return effects

    @contextmanager
    def _tracing(self, name: str, effects: Effects) -> Iterator[None]:
        context, traces, home = self.context, HookTraces(), os.environ.get("HOME")
        doings = Doings(self._file.paths, module_path(context), str(self.module_draft or ""), written=self._written)
        is_late = name in AFTER_PERMISSIONS and context.spec.mode != "sanity-check-only"
        rights = noting_rights(context.install_dir, context.settings, self.traces.rights, traces.rights)
        if name == "post_easyblock_hook" and context.spec.mode == "build":  # `eb` has left its records by then
            keep_copies(context.spec.recipe, context.install_dir / layout.RECORDS, dict(context.files))
        with rights if is_late else nullcontext(), spying(doings):
            yield
        lend_dot_files(doings.written, home, context.env.get("HOME"))
        if not self.traces.unkeyed and (doings.read or doings.commands or doings.asked):
            keyed = cache(lambda: files_in_key(context.spec.recipe, self._file.path))
            traces.unkeyed = unkeyed(doings, context, keyed)
        effects.traces = traces if traces.rights or traces.unkeyed else None

    @contextmanager
    def _in_the_build(self, cwd: Path, log: Callable[[str], None], effects: Effects) -> Iterator[None]:
        """A hook sees the site's home and tools, and its other variables where the build has none of that name."""
        site, cores = dict(os.environ), str(self.context.settings.jobs)
        os.environ.update((name, value.replace(CORES, cores)) for name, value in self.context.env.items())
        own_tools = f":{site['PATH']}" if site.get("PATH") else ""
        set_variables({"HOME": site.get("HOME"), "PATH": os.environ.get("PATH", "") + own_tools})
        before, printed = dict(os.environ), StringIO()
        try:
            with chdir(cwd), redirect_stdout(printed), redirect_stderr(printed):
                start = os.getcwd()
                yield
                effects.folder = "" if os.getcwd() == start else os.getcwd()
            effects.variables = self._variables_set(before)
            if (path := effects.variables.get("PATH")) and own_tools in path:  # they stay out of the build
                effects.variables["PATH"] = "".join(path.rsplit(own_tools, 1))
        finally:
            set_variables(changes(dict(os.environ), site))
            for line in printed.getvalue().splitlines():
                log(line)

    def _changed_parameters(self, name: str, builder: Builder, cfg: BuildRecipeView) -> dict[str, tuple[str, str]]:
        old, new = builder.part.parameters, parameters_in(cfg)
        changed = {key: (repr(old.get(key)), repr(value)) for key, value in new.items() if old.get(key, cfg) != value}
        place = str(self._file.path), self._file.line_of(name)
        for key, (_, text) in changed.items():
            if cfg.is_settled(key) or not is_literal(text):
                raise UnofferedUse(f"changing of {key} in this way during a build", *place)
        if cfg.chosen_options():
            new["toolchainopts"] = (old.get("toolchainopts") or {}) | cfg.chosen_options()
            changed["toolchainopts"] = repr(old.get("toolchainopts")), repr(new["toolchainopts"])
        old.update((key, new[key]) for key in changed)
        if changed and (reason := obstacle_for(builder.recipe, builder.part)):
            cause = f"after {name}, stoker has {reason}"
            raise StokerError(cause, file=place[0], line=place[1], hint=UNOFFERED_HINT)
        return changed

    def _recall(self, name: str, builder: Builder, effects: Effects) -> None:
        """The hook ran in an earlier attempt."""
        edited = [key for key, (old, _) in effects.parameters.items() if repr(builder.part.parameters.get(key)) != old]
        kept = [effects.notes or "[]", *effects.globals.values()]
        if edited or not all(map(is_literal, kept)):
            why = f"changed {edited[0]}, which has been edited since" if edited else "left more than plain data"
            raise StokerError(f"the build can't be resumed, as {name} {why}", hint="build it without --resume")
        self._file.restore({place: text for place, text in effects.globals.items() if text})
        if self._shared and self._state.has_the_turn:
            self._shared.save(self._file, effects.globals)
        for notes, recalled in zip(self._notes_of(builder), literal_eval(kept[0] or "[]"), strict=False):
            notes.clear()
            notes.update(recalled)


@contextmanager
def _as_a_failure() -> Iterator[None]:
    try:
        yield
    except UnofferedUse as use:
        raise StokerError(use.cause, file=use.file, line=use.line, hint=UNOFFERED_HINT) from None
