"""Choose a version of each package that is needed, keeping to those that the recipe's dependencies provide."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep, Resolver

from stoker.authoring.pydeps.archives import Metadata, parse_metadata, read_archive
from stoker.authoring.pydeps.index import PackageIndex, tags_of
from stoker.authoring.pydeps.target import Target
from stoker.errors import InputError, StokerError
from stoker.sources.pypi.simple import IndexFile

MAX_RELEASES_READ = 1000
MAX_ROUNDS = 20_000
MAX_CAUSES_SHOWN = 8

Key = tuple[str, frozenset[str]]  # a project, and extras of it


class Release(Struct, frozen=True):
    project: str
    version: Version
    extras: frozenset[str] = frozenset()
    is_provided: bool = False


class Chooser(AbstractProvider[Requirement, Release, Key]):
    """With extras, a project counts as one more package, which needs the plain one of the same version."""

    def __init__(self, index: PackageIndex, target: Target) -> None:
        self.index = index
        self.target = target
        self.kept = dict(target.provided)
        self._metadata: dict[tuple[str, Version], Metadata] = {}

    def choose(self, wanted: Sequence[Requirement]) -> list[Release]:
        """A dependency's package is replaced only where no choice of the others would do."""
        while True:
            try:
                return list(Resolver(self, BaseReporter()).resolve(wanted, max_rounds=MAX_ROUNDS).mapping.values())
            except ResolutionTooDeep:
                raise _too_many() from None
            except ResolutionImpossible as impossible:
                in_the_way = {canonicalize_name(cause.requirement.name) for cause in impossible.causes} & set(self.kept)
                if not in_the_way:
                    raise self._explain(impossible.causes) from None
                for project in in_the_way:
                    del self.kept[project]

    def _explain(self, causes: Iterable[Any]) -> StokerError:
        wishes = {(cause.requirement, cause.parent) for cause in causes}
        for requirement, parent in wishes:
            if not self.index.releases(canonicalize_name(requirement.name)):
                whose = f", which {parent.project} {parent.version} needs," if parent else ""
                kind = StokerError if parent else InputError
                return kind(f"{requirement.name}{whose} is not in {self.index.describe()}")
        rows = sorted(f"\n  {f'{by.project} {by.version} needs' if by else 'you asked for'} {it}" for it, by in wishes)
        shown = "".join(rows[:MAX_CAUSES_SHOWN]) + "\n  ..." * (len(rows) > MAX_CAUSES_SHOWN)
        return StokerError(f"no release for Python {self.target.python} meets all of these:{shown}")

    def usable_files(self, project: str, version: Version, *, yanked_too: bool = True) -> list[IndexFile]:
        """The best to build from first: source, then a wheel of plain Python, then a compiled one."""
        files = [
            file
            for file in self.index.releases(project).get(version, ())
            if (yanked_too or not file.yanked)
            and (not tags_of(file) or tags_of(file) & self.target.tags)
            and self._suits_python(file.requires_python)
        ]
        return sorted(
            files, key=lambda f: (bool(f.yanked), bool(tags_of(f)), not f.filename.endswith(("-any.whl", ".tar.gz")))
        )

    def _suits_python(self, specifier: str | None) -> bool:
        try:
            return SpecifierSet(specifier or "").contains(self.target.python, prereleases=True)
        except InvalidSpecifier:
            return True

    def metadata(self, project: str, version: Version) -> Metadata:
        if (project, version) not in self._metadata:
            if len(self._metadata) >= MAX_RELEASES_READ:
                raise _too_many()
            self._metadata[project, version] = self._read_metadata(self.usable_files(project, version))
        return self._metadata[project, version]

    def _read_metadata(self, files: list[IndexFile]) -> Metadata:
        if not files:  # a dependency has it from elsewhere
            return Metadata()
        file = next((file for file in files if tags_of(file)), files[0])
        text = self.index.metadata(file) if tags_of(file) else None
        return parse_metadata(text, is_wheel=True) if text else read_archive(self.index.fetch(file)).metadata

    def applicable(self, texts: Iterable[str], extras: Iterable[str] = ("",)) -> Iterator[Requirement]:
        for text in texts:
            with suppress(InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                requirement = Requirement(text)
                if any(self.target.needs(requirement, extra) for extra in extras):
                    requirement.marker = None
                    yield requirement

    # What resolvelib asks.

    def identify(self, requirement_or_candidate: Requirement | Release) -> Key:
        item = requirement_or_candidate
        project = item.project if isinstance(item, Release) else canonicalize_name(item.name)
        return project, frozenset(map(canonicalize_name, item.extras))

    def get_preference(
        self, identifier: Key, resolutions: Any, candidates: Any, information: Any, backtrack_causes: Any
    ) -> tuple[bool, bool, bool, str]:
        """What leaves the least choice is settled first."""
        in_conflict = any(self.identify(cause.requirement) == identifier for cause in backtrack_causes)
        is_capped = any(
            clause.operator in ("==", "===", "<", "<=", "~=")
            for wish in information[identifier]
            for clause in wish.requirement.specifier
        )
        return identifier[0] not in self.kept, not in_conflict, not is_capped, identifier[0]

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Requirement]],
        incompatibilities: Mapping[Key, Iterator[Release]],
    ) -> Any:
        project, extras = identifier
        specifier = SpecifierSet()
        for requirement in requirements[identifier]:
            specifier &= requirement.specifier
        refused = set(incompatibilities[identifier])
        return lambda: (each for each in self._releases(project, extras, specifier) if each not in refused)

    def _releases(self, project: str, extras: frozenset[str], specifier: SpecifierSet) -> Iterator[Release]:
        provided = self.target.provided.get(project)
        if provided and specifier.contains(provided.version, prereleases=True):
            yield Release(project, provided.version, extras, is_provided=True)
        if project in self.kept:
            return
        is_pinned = any(clause.operator in ("==", "===") and "*" not in clause.version for clause in specifier)
        offered = (v for v in self.index.releases(project) if self.usable_files(project, v, yanked_too=is_pinned))
        listed = self.target.listed.get(project)
        for version in sorted(specifier.filter(offered), key=lambda each: (each == listed, each), reverse=True):
            if self._suits_python(self.metadata(project, version).requires_python):
                yield Release(project, version, extras)

    def is_satisfied_by(self, requirement: Requirement, candidate: Release) -> bool:
        return requirement.specifier.contains(candidate.version, prereleases=True)

    def get_dependencies(self, candidate: Release) -> list[Requirement]:
        if candidate.is_provided and not candidate.extras:
            return []
        texts = self.metadata(candidate.project, candidate.version).requires
        plain = list(self.applicable(texts))
        if not candidate.extras:
            return plain
        more = [each for each in self.applicable(texts, candidate.extras) if each not in plain]
        return [Requirement(f"{candidate.project}=={candidate.version}"), *more]


def _too_many() -> StokerError:
    return StokerError("gave up after trying too many versions", hint="name a version, as in PACKAGE==1.2")
