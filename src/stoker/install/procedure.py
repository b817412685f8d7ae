"""The three ways to an install: stoker's builders, an installed `eb`, or a binary cache."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from stoker.actions import Actions, Completed
from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.hooks.state import UNOFFERED_HINT, HookState, HookTraces
from stoker.lifecycle.amendment import Amendment
from stoker.lifecycle.build import Build, PhaseWork
from stoker.lifecycle.new_module import renewed
from stoker.modules.model import Module
from stoker.plan.ingredients import Kind
from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store.prefix import Store


class Procedure(Protocol):
    @property
    def module(self) -> Module:
        """Known once the phases have run."""

    @property
    def module_text(self) -> str | None:
        """The module's file, if another tool wrote it."""

    @property
    def plugins(self) -> tuple[str, ...]:
        """Files of the install whose libraries users load themselves, so that the link audit only warns of them."""

    def phases(self) -> Iterator[PhaseWork]: ...


@runtime_checkable
class WithHooks(Protocol):
    """A procedure in which stoker calls a site's hooks."""

    traces: HookTraces

    def after_failure(self, completed: Completed) -> Actions: ...


class Recheck:
    """The files are there already, from a cache; what is left is to see that they work here."""

    module_text = None

    def __init__(
        self, context: BuildContext, module: Module, *, is_restored: bool = False, build: Build | None = None
    ) -> None:
        self._build = build or (Build(context) if context.spec.support.kind == "native" else None)
        is_restored = is_restored and not is_hooked(context.spec)  # the recipe does not tell all that its module says
        self.module = renewed(self._build.package, module) if self._build and is_restored else module
        self.plugins = self._build.plugins if self._build else ()

    def phases(self) -> Iterator[PhaseWork]:
        if self._build:
            yield from self._build.recheck(self.module)


def is_hooked(spec: Spec) -> bool:
    """Hooks act in just the builds whose key holds them."""
    return any(each.kind == Kind.HOOKS for each in spec.ingredients)


def blaming_the_order(error: StokerError, spec: Spec, settings: Settings) -> StokerError:
    """EasyBuild loads the dependencies after the first hooks, whose variables may be what lets a module load."""
    if settings.hooks and spec.support.kind == "native" and is_hooked(spec) and "refuses to load" in error.cause:
        from stoker.plan.site_code import line_setting_variables

        if line := line_setting_variables(spec.recipe, settings.hooks):
            cause = f"stoker loads the dependencies before this hook sets its variables, and {error.cause}"
            return StokerError(cause, file=settings.hooks, line=line, hint=UNOFFERED_HINT)
    return error


def procedure_for(context: BuildContext, restored: Module | None = None, hooks: HookState | None = None) -> Procedure:
    if restored:
        return Recheck(context, restored, is_restored=True)
    spec = context.spec
    if spec.support.kind != "native":
        from stoker.install.eb.hand_over import HandOver

        return HandOver(context, hooks or HookState())
    if is_hooked(spec):
        return _with_hooks(context, hooks or HookState())
    if spec.mode == "sanity-check-only":
        return Recheck(context, Store(context.settings).module(spec.module))
    return Build(context) if spec.mode == "build" else Amendment(context)


def _with_hooks(context: BuildContext, hooks: HookState) -> Procedure:
    from stoker.lifecycle.hooked.build import HookedAmendment, HookedBuild

    spec = context.spec
    if spec.mode == "sanity-check-only":
        return Recheck(context, Store(context.settings).module(spec.module), build=HookedBuild(context, hooks))
    return HookedBuild(context, hooks) if spec.mode == "build" else HookedAmendment(context, hooks)
