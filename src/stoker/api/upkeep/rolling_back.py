"""Bring back the installs that rebuilds replaced, without breaking what was built on them since."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stoker.api.prefix import open_prefix
from stoker.errors import InputError, StokerError
from stoker.modules.model import Module
from stoker.modules.parse import parse
from stoker.naming import visible_name
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.marking import note_loss
from stoker.store.commit.module_form import scheme_in_form
from stoker.store.commit.rollback import bring_back
from stoker.store.commit.usage import unused
from stoker.store.prefix import Store, built_at
from stoker.store.query.breakage import Breakage
from stoker.store.query.dependents import Edition, Succession
from stoker.store.query.old_installs import OldInstall, old_installs, predecessors
from stoker.store.query.survey import Survey


class RolledBack(Struct, frozen=True):
    module: str
    to: OldInstall
    saved: Path | None = None  # what was changed by hand since


class Rollback(Struct, frozen=True):
    steps: list[RolledBack]  # dependents first
    harm: list[str]  # in words; only `force` gets past it
    stale: list[str]  # the dependents that stay, and were built on what has gone


def kept_installs(settings: Settings, words: Sequence[str]) -> dict[str, list[OldInstall]]:
    survey = Survey(open_prefix(settings))
    found = {module: old_installs(survey.store.place(module)) for module in survey.select(words) or survey.modules}
    return {module: list(kept.values()) for module, kept in found.items() if kept}


def roll_back(
    settings: Settings,
    words: Sequence[str],
    on_wait: Callable[[str, str], None],
    *,
    to: str | None = None,
    dependents: bool = False,
    force: bool = False,
    dry_run: bool = False,
) -> Rollback:
    store = open_prefix(settings)

    def decide() -> Rollback:
        rollback = _Decision(Survey(Store(settings)), words, to, dependents).rollback()
        if rollback.harm and not force:
            listing = "".join(f"\n  {harm}" for harm in rollback.harm)
            hint = "--force does it all the same" + ("" if dependents else "; --dependents takes those back too")
            raise StokerError(f"nothing was rolled back, as that would break this:{listing}", hint=hint)
        return rollback

    if dry_run:
        return decide()
    recover_abandoned(store)
    first = decide()
    modules = [step.module for step in first.steps]
    with unused(store, modules, partial(on_wait, modules[-1])):
        rollback = decide()  # a build that we waited for may have brought a dependent
        if rollback.steps != first.steps:
            raise StokerError("nothing was rolled back, as the prefix changed meanwhile", hint="run this again")
        for module in modules if rollback.harm else ():
            note_loss(store, module)
        return replace(rollback, steps=[_carry_out(store, step, on_wait) for step in rollback.steps])


def _carry_out(store: Store, step: RolledBack, on_wait: Callable[[str, str], None]) -> RolledBack:
    before = built_at(store.install_dir(step.module))
    with locked(store, step.module, partial(on_wait, step.module)):
        if built_at(store.install_dir(step.module)) != before or not step.to.tree.is_dir():
            raise StokerError(f"{step.module} stays, as another run has changed it meanwhile", hint="run this again")
        if saved := bring_back(store, step.module, step.to):
            warn(f"what was added to {step.module} or changed in it by hand is now in {saved}")
    return replace(step, saved=saved)


class _Decision:
    def __init__(self, survey: Survey, words: Sequence[str], to: str | None, with_dependents: bool) -> None:
        self._survey = survey
        self._store = survey.store
        named = [self._one_module(word) for word in words]
        if to and len(named) > 1:
            raise InputError("--to goes with one module")
        self._targets = {module: self._target(module, to) for module in named}
        self._later: dict[str, None] = {}  # dependents that were built on what goes, and stay
        for module in named:
            self._look_above(module, with_dependents)

    def rollback(self) -> Rollback:
        steps = [RolledBack(module, self._targets[module]) for module in self._dependents_first()]
        harm = [each for step in steps for each in self._harm(step.module, step.to)]
        return Rollback(steps, harm, [module for module in self._later if module not in self._targets])

    def _one_module(self, word: str) -> str:
        modules = self._survey.select([word])
        if len(set(map(visible_name, modules))) > 1:
            raise InputError(f"say which version of {word} to roll back", hint=f"installed: {', '.join(modules)}")
        return modules[0]

    def _target(self, module: str, to: str | None) -> OldInstall:
        place, member = self._store.place(module), self._survey.member(module)
        kept = old_installs(place)
        old = kept.get(to) if to else next(iter(predecessors(place)), None)
        if old is None:
            others = f"`stoker rollback --list {module}` shows others, for --to" if kept else None
            what = f"no install {to} of {module}" if to else f"no install that {module} has replaced"
            raise StokerError(
                f"{what} is kept",
                hint=others or "stoker never rebuilt it, or `stoker prune` has deleted that; the real `eb` keeps none",
            )
        if member.state == "changing" or not place.install_dir.is_dir() or not (old.manifest or member.manifest):
            raise StokerError(f"{module} can't be rolled back: stoker did not put it there, or it is being changed")
        if old.manifest and member.manifest and not (old.manifest.adopted or member.manifest.adopted):
            then, now = (scheme_in_form(each.module_form) for each in (old.manifest, member.manifest))
            if then != now:
                raise StokerError(f"the earlier {module} has a module for the naming scheme {then}, and not {now}")
        return old

    def _look_above(self, module: str, with_dependents: bool) -> None:
        """Each dependent goes back to its last install from before the rebuild that is undone."""
        since = built_at(self._store.install_dir(module))
        for _, link in self._survey.all_users(module):
            member = self._survey.member(link.user) if link.user in self._survey else None
            if member and member.made_by != "other" and built_at(self._store.install_dir(link.user)) > since:
                earlier = (old for old in predecessors(self._store.place(link.user)) if old.built_at < since)
                if with_dependents and (old := next(earlier, None)):
                    self._targets.setdefault(link.user, old)
                self._later[link.user] = None

    def _dependents_first(self) -> list[str]:
        """The way back leads through the states that the way there did."""
        return sorted(self._targets, key=lambda module: -built_at(self._store.install_dir(module)))

    def _harm(self, module: str, old: OldInstall) -> Iterator[str]:
        survey, root = self._survey, self._store.install_dir(module)
        earlier = Edition(old.tree, self._module_of(module, old))
        for name in earlier.module.loads:
            is_external = old.manifest and any(need.site_module and need.module == name for need in old.manifest.needs)
            if old.manifest and not is_external and not survey.layers.installed(name):
                yield f"the earlier {module} needs {name}, which is no longer installed"
        if self._targets.keys().isdisjoint(survey.closure(name for name in earlier.module.loads if name in survey)):
            for file, wanted in Breakage(survey).unmet(module, earlier):
                yield f"the earlier {module}: its {file} needs {wanted}, which is gone"
        if survey.member(module).state == "installed" and survey.users(module):
            for casualty in Succession(root, Edition(root, survey.loading(module)), earlier).casualties(survey):
                if casualty.module not in self._targets:
                    yield f"{casualty.module}: its {casualty.file} needs {casualty.wanted}"

    def _module_of(self, module: str, old: OldInstall) -> Module:
        if old.manifest:
            return replace(old.manifest.module, name=module)
        from stoker.modules.calls import CodeError
        from stoker.system.text import decode

        text = decode(old.module_file.read_bytes())
        try:
            found = parse(text, module, "Tcl" if text.startswith("#%Module") else "Lua")
        except CodeError:  # the present one is the best guess at what it loads
            return self._survey.loading(module)
        return self._store.levels.in_full(found) if self._store.levels else found
