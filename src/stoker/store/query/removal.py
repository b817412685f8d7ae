"""Decide what may be removed, and in which order."""

from collections.abc import Iterator, Sequence
from functools import cache

from stoker.errors import StokerError
from stoker.naming import visible_name
from stoker.store.links.loader import Loader
from stoker.store.query.references import Reference, TreeInPlace, references
from stoker.store.query.reliances import Reliance
from stoker.store.query.survey import Survey

_HOW = {"alias of": "is an alias of", "leads into": "names a path in"}


def removal_order(survey: Survey, named: Sequence[str], *, with_dependents: bool, force: bool) -> list[str]:
    """Dependents come first, so that an interrupted removal leaves no module without its dependencies."""
    removal = _Removal(survey, named, with_dependents)
    order = removal.order()
    unknown = [f"{file} can't be read, so it may need any module" for file in survey.unreadable_files()]
    if (obstacles := [*sorted(removal.obstacles), *unknown]) and not force:
        listing = "".join(f"\n  {obstacle}" for obstacle in obstacles)
        hint = "name those too" + ("" if with_dependents else ", or add --dependents")
        raise StokerError(f"nothing was removed, as other modules depend on it:{listing}", hint=hint)
    return order


class _Removal:
    def __init__(self, survey: Survey, named: Sequence[str], with_dependents: bool) -> None:
        self.obstacles: list[str] = []
        self._survey = survey
        self._named = named
        self._wanted = set(map(visible_name, named))
        self._with_dependents = with_dependents
        self._references = cache(self._read_references)

    def order(self) -> list[str]:
        order: list[str] = []
        seen: set[str] = set()
        chain: list[str] = []
        pending = [iter(self._named)]
        while pending:
            if (module := next(pending[-1], None)) is None:
                pending.pop()
                order += [chain.pop()] if chain else []
            elif visible_name(module) not in seen:
                seen.add(visible_name(module))
                chain.append(module)
                pending.append(self._going_with(module))
        return order

    def _going_with(self, module: str) -> Iterator[str]:
        """The dependents that are removed too. The others are noted as obstacles."""
        for link in self._survey.users(module):
            if visible_name(link.user) in self._wanted:
                yield link.user
            elif need := self._need_in_words(link):
                is_ours = link.user in self._survey and self._survey.member(link.user).made_by == "stoker"
                if self._with_dependents and is_ours:
                    yield link.user
                else:
                    note = " (not made by stoker, so it goes only if you name it)" if self._with_dependents else ""
                    self.obstacles.append(f"{link.user} {need}{note}")

    def _need_in_words(self, link: Reliance) -> str | None:
        """A build dependency may go, unless a link, a script's first line or a needed library leads into it."""
        if link.reason != "built with":
            return f"{_HOW.get(link.reason, link.reason)} {link.used}"
        dependency = TreeInPlace(self._survey.store.install_dir(link.used))
        served = next(filter(dependency.serves, self._references(link.user)), None)
        return f"was built with {link.used}, and its {served.file} still uses it" if served else None

    def _read_references(self, module: str) -> list[Reference]:
        found = references(self._survey.store.install_dir(module), Loader({}))
        return list({reference.candidates: reference for reference in found}.values())
