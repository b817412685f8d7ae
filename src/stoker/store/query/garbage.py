"""Which installs came as dependencies, and are needed by nothing that stays."""

from collections.abc import Collection
from functools import cache

from msgspec import Struct

from stoker.errors import StokerError
from stoker.naming import visible_name
from stoker.plan.keys import MADE_BY_EB
from stoker.store import layout
from stoker.store.links.loader import Loader
from stoker.store.manifest import manifest_unless_damaged
from stoker.store.query.references import Reference, TreeInPlace, references
from stoker.store.query.survey import Survey
from stoker.store.reasons import Reasons
from stoker.system.files import read_if_there

UNKNOWN_REASON = "it is not known whether it was asked for"


class Garbage(Struct, frozen=True):
    modules: list[str]  # dependents first
    spared: dict[str, str]  # needed by nothing either, with the reason why each stays


def find_garbage(
    survey: Survey, in_use: Collection[str], among: Collection[str] | None = None, *, build_dependencies: bool = False
) -> Garbage:
    """`in_use` holds visible names. With `build_dependencies`, having built an install is no use any more."""
    for file in survey.unreadable_files():
        raise StokerError("nothing is garbage while this can't be read, as it may need any module", file=file)
    reasons = Reasons(survey.store.settings)
    twins: dict[str, list[str]] = {}
    candidates, doubtful = set[str](), set[str]()
    for module in survey.modules:
        twins.setdefault(name := visible_name(module), []).append(module)
        member = survey.member(module)
        if member.state == "installed" and member.made_by == "stoker" and member.manifest:
            reason = reasons.of(module, member.manifest) if member.manifest.key != MADE_BY_EB else "asked"
            if reason != "asked":
                (candidates if reason == "dependency" else doubtful).add(name)
    needs = _NeedsOfInstalls(survey, twins, build_dependencies)
    outside = {visible_name(link.used) for link in survey.links_from_outside} & twins.keys()
    unneeded = twins.keys() - needs.closure((twins.keys() - candidates - doubtful) | outside)
    spared = {}
    for name in sorted(unneeded):
        why = "a running build uses it" if name in in_use else UNKNOWN_REASON if name in doubtful else None
        if why := why or next(filter(None, (_sign_of_care(survey, module) for module in twins[name])), None):
            spared[name] = why
    others = set[str]() if among is None else unneeded.difference(map(visible_name, among))
    doomed = unneeded - needs.closure(spared.keys() | others)
    order = [twins[name][0] for name in needs.dependents_first(doomed)]
    return Garbage(order, {twins[name][0]: why for name, why in spared.items()})


def _sign_of_care(survey: Survey, module: str) -> str | None:
    """Nobody does these to a module that nobody loads."""
    store, manifest = survey.store, survey.member(module).manifest
    if survey.is_marked_default(module):
        return "it is marked as the default version"
    text, copy = survey.text_of(module), f"{store.root(module)}/{layout.MODULE_COPY}"
    if text is not None and manifest and manifest.module.name == module and text != read_if_there(copy):
        return "its module file was edited"
    return None


class _NeedsOfInstalls:
    """By visible names, as a hidden module and its twin have one install."""

    def __init__(self, survey: Survey, twins: dict[str, list[str]], without_build_tools: bool) -> None:
        self._survey = survey
        self._twins = twins
        self._without_build_tools = without_build_tools
        self._of = cache(self._find_needs)
        self._references = cache(self._read_references)

    def closure(self, names: Collection[str]) -> set[str]:
        found, pending = set(names), list(names)
        tools: list[tuple[str, str]] = []
        while pending or tools:
            if pending:
                for module, used, is_tool in self._of(pending.pop()):
                    if used not in found and is_tool and self._without_build_tools:
                        tools.append((module, used))
                    elif used not in found:
                        found.add(used)
                        pending.append(used)
                continue
            module, used = tools.pop()  # last, as this reads files
            tool = TreeInPlace(self._survey.store.install_dir(used)) if used not in found else None
            if tool and any(map(tool.serves, self._references(module))):
                found.add(used)
                pending.append(used)
        return found

    def dependents_first(self, names: set[str]) -> list[str]:
        order, seen = [], set[str]()
        pending = [(name, False) for name in sorted(names)]
        while pending:
            name, is_done = pending.pop()
            if is_done:
                order.append(name)
            elif name not in seen:
                seen.add(name)
                pending += [(name, True), *((used, False) for _, used, _ in self._of(name) if used in names)]
        return order[::-1]

    def _find_needs(self, name: str) -> list[tuple[str, str, bool]]:
        """A module of that name, one that it needs, and whether it only needed that to be built."""
        survey, twins, found = self._survey, self._twins, []
        for module in twins[name]:
            for link in survey.uses(module):
                if (used := link.used) in twins or (used := visible_name(used)) in twins:
                    found.append((module, used, link.reason == "built with"))
            if survey.member(module).state in ("changing", "no module"):  # its files may still be in use
                manifest = manifest_unless_damaged(survey.store.install_dir(module))
                names = (visible_name(need.module) for need in (manifest.needs if manifest else ()))
                found += [(module, used, False) for used in names if used in twins]
        return found

    def _read_references(self, module: str) -> list[Reference]:
        found = references(self._survey.store.install_dir(module), Loader({}))
        return list({reference.candidates: reference for reference in found}.values())
