"""What became of an install's dependencies after it was built, whoever changed them."""

from functools import cache, cached_property
from math import inf
from typing import NamedTuple

from stoker.naming import PackageId, visible_name
from stoker.plan.ingredients import UNKNOWN
from stoker.plan.keys import MADE_BY_EB, key_of_install, need_subject
from stoker.plan.model import Need
from stoker.store.manifest import Manifest
from stoker.store.prefix import built_at
from stoker.store.query.survey import Survey

_COARSEST_TIME = 1.0  # seconds; a backup may round the times of files


class Shift(NamedTuple):
    module: str  # the dependency
    words: str
    is_another_build: bool = True  # False: it was only built again, with the same key
    is_gone: bool = False


class Footing:
    """Keys tell where there are any. For `eb`'s installs and those upstream, times do."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._times: dict[str, float] = {}
        self._edition = cache(self._find_edition)
        self._upstream = cache(self._find_upstream)
        self._direct = cache(self._find_direct)

    def built_at(self, module: str) -> float:
        if (when := self._times.get(module)) is None:
            survey = self._survey
            try:
                when = built_at(survey.store.root(module), survey.member(module).manifest)
            except PermissionError:
                when = 0
            self._times[module] = when
        return when

    def shifts(self, module: str) -> list[Shift]:
        """Those of its dependencies, and then of what they load, to which it may be linked as well."""
        direct = self._direct(module)
        if not (below := self._passed_on.get(module)):
            return direct
        when, found = self.built_at(module), {shift.module: shift for shift in direct}
        for shift in sorted(below, key=lambda shift: (not shift.is_another_build, shift)):
            if below[shift] > when:
                found.setdefault(shift.module, shift)
        return list(found.values())

    @cached_property
    def _passed_on(self) -> dict[str, dict[Shift, float]]:
        """By module: what befell something that it loads through others, and when."""
        passed: dict[str, dict[Shift, float]] = {}
        for module in self._survey.modules:
            for shift in self._direct(module):
                if shift.is_gone or module not in self._loaders.get(shift.module, ()):
                    continue
                since, pending = self._since(shift, module), [module]
                while pending:
                    for user in self._loaders.get(pending.pop(), ()):
                        if passed.setdefault(user, {}).get(shift, 0) < since:
                            passed[user][shift] = since
                            pending.append(user)
        return passed

    @cached_property
    def _loaders(self) -> dict[str, set[str]]:
        survey, loaders = self._survey, dict[str, set[str]]()
        for member in map(survey.member, survey.modules):
            needs = member.manifest.needs if member.manifest else ()
            loaded = [survey.twin_of(need.module) or need.module for need in needs if not need.build_only]
            if member.made_by == "eb" and not member.manifest:
                loaded = [link.used for link in survey.uses(member.module) if link.is_loaded]
            for name in loaded:
                loaders.setdefault(name, set()).add(member.module)
        return loaders

    def _since(self, shift: Shift, user: str) -> float:
        """When it happened. No record tells when a rollback brought an earlier build back."""
        when = self.built_at(shift.module) if shift.module in self._survey else self._upstream(shift.module)[1]
        return when if when > self.built_at(user) else inf

    def _find_direct(self, module: str) -> list[Shift]:
        survey, found = self._survey, []
        member = survey.member(module)
        if member.manifest:
            keys, when = member.manifest.ingredients.values(), member.manifest.built or self.built_at(module)
            for need in member.manifest.needs:
                key, its_time = self._edition(need.module)
                is_plainly_unchanged = key in keys and its_time <= when
                if not is_plainly_unchanged and (shift := self._of_need(module, member.manifest, need)):
                    found.append(shift)
        elif member.made_by == "eb":
            for name in (link.used for link in survey.uses(module) if link.is_loaded):
                when = self.built_at(name) if name in survey else self._upstream(name)[1]
                if when > self.built_at(module) > 0 and not self._has_kept_its_files(name):
                    found.append(Shift(name, f"{name} was rebuilt after it"))
        return found

    def _find_edition(self, module: str) -> tuple[str | None, float]:
        """The key and the time of one that is in the prefix, and has a key."""
        member = self._survey.member(module) if module in self._survey else None
        has_key = member and member.manifest and member.state == "installed" and member.manifest.key != MADE_BY_EB
        return (member.manifest.key, self.built_at(module)) if has_key and member and member.manifest else (None, 0)

    def _has_kept_its_files(self, module: str) -> bool:
        """stoker has only written a new module for what `eb` built."""
        manifest = self._survey.member(module).manifest if module in self._survey else None
        return bool(manifest and manifest.key == MADE_BY_EB)

    def _of_need(self, module: str, manifest: Manifest, need: Need) -> Shift | None:
        if need.site_module:
            return None
        kind, visible = need_subject(need)
        then, name = manifest.ingredients.get(kind + visible, UNKNOWN), self._survey.twin_of(need.module)
        if name is None:
            return self._of_upstream(module, manifest, need, then)
        below = self._survey.member(name)
        if below.state not in ("installed", "changing", "damaged"):
            return None if need.build_only else Shift(name, f"{name} is not installed", is_gone=True)
        now = below.manifest.key if below.manifest else MADE_BY_EB if below.state == "installed" else UNKNOWN
        is_ebs = now == MADE_BY_EB or bool(below.manifest and below.manifest.adopted)
        is_same = then in (now, UNKNOWN) or now == UNKNOWN or (then == MADE_BY_EB and is_ebs)
        if not is_same:
            is_later = self.built_at(name) > self.built_at(module)
            return Shift(name, f"{name} was rebuilt by eb" if is_ebs and is_later else f"{name} is another build now")
        if self.built_at(name) <= self.built_at(module) or self._has_kept_its_files(name):
            return None
        if is_ebs and not (below.manifest and below.manifest.restored_from):
            return Shift(name, f"{name} was rebuilt by eb")
        return Shift(name, f"{name} was built again", is_another_build=then == UNKNOWN)

    def _of_upstream(self, module: str, manifest: Manifest, need: Need, then: str) -> Shift | None:
        name = need.module
        now, when = self._upstream(name)
        if now == UNKNOWN:  # an adopted install may stand on a module that only $MODULEPATH knows
            is_missed = not need.build_only and then != UNKNOWN and self._loads(module, name)
            return Shift(name, f"{name} is not installed", is_gone=True) if is_missed else None
        if then not in (now, UNKNOWN):
            return Shift(name, f"{name} is taken from another prefix now")
        is_other = abs(when - manifest.upstream_builds.get(name, when)) > _COARSEST_TIME
        is_rebuilt = is_other or when > self.built_at(module)
        return Shift(name, f"{name} was rebuilt upstream") if is_rebuilt else None

    def _loads(self, module: str, name: str) -> bool:
        return any(
            link.is_loaded and visible_name(link.used) == visible_name(name) for link in self._survey.uses(module)
        )

    def _find_upstream(self, name: str) -> tuple[str, float]:
        layers = self._survey.layers
        if len(layers.trees) == 1 or not PackageId.of(name).is_plain:
            return UNKNOWN, 0
        return key_of_install(layers.installed(name)), layers.built_upstream_at(name)
