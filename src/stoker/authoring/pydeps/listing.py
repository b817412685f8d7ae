"""From the chosen releases to the entries of an `exts_list`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from textwrap import indent

from msgspec import Struct
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from stoker.authoring.pydeps.archives import Contents, import_name, read_archive
from stoker.authoring.pydeps.index import is_plain_wheel, tags_of
from stoker.authoring.pydeps.resolve import Chooser, Release
from stoker.authoring.pydeps.target import Provided
from stoker.sources import verify
from stoker.sources.pypi.simple import IndexFile


class ExtensionEntry(Struct, frozen=True):
    name: str
    version: str
    file: str
    sha256: str
    modulename: str | None
    needs: tuple[str, ...]  # to run or to be built; by their normal names


class Provision(Struct, frozen=True):
    name: str
    version: str
    module: str


class Listing(Struct, frozen=True):
    python: str
    extensions: tuple[ExtensionEntry, ...]  # each after those that it needs
    provided: tuple[Provision, ...]
    warnings: tuple[str, ...]


def make_listing(chooser: Chooser, wanted: Sequence[Requirement]) -> Listing:
    releases, target = chooser.choose(wanted), chooser.target
    plain = {release.project: release for release in sorted(releases, key=lambda r: r.project) if not release.extras}
    needs: dict[str, set[str]] = {project: set() for project in plain}
    warnings: list[str] = []
    for release in releases:
        needs[release.project] |= {canonicalize_name(each.name) for each in chooser.get_dependencies(release)}
        warnings += _doubts(chooser, release)
    entries = {
        project: _entry(chooser, release, needs[project], plain, warnings)
        for project, release in plain.items()
        if not release.is_provided
    }
    provided = (Provision(p, str(r.version), target.provided[p].module) for p, r in plain.items() if r.is_provided)
    ordered = tuple(entries[project] for project in _dependencies_first(entries))
    return Listing(str(target.python), ordered, tuple(provided), tuple(sorted(set(warnings))))


def _doubts(chooser: Chooser, release: Release) -> Iterator[str]:
    if release.is_provided:
        return
    label, metadata = f"{release.project} {release.version}", chooser.metadata(release.project, release.version)
    if shadowed := chooser.target.provided.get(release.project):
        yield f"{label} shadows version {shadowed.version} from {shadowed.module}, which does not fit"
    if not metadata.is_complete:
        yield f"{label} does not say what it needs, except by running its setup.py; the list may lack packages"
    for extra in release.extras - set(map(canonicalize_name, metadata.extras)):
        yield f"{label} has no extra {extra!r}"
    for requirement in chooser.get_dependencies(release):
        if requirement.url:
            yield f"{label} wants {requirement.name} from a URL; the list has the index's release instead"


def _source(
    chooser: Chooser, release: Release, chosen: dict[str, Release], notes: list[str]
) -> tuple[IndexFile, Contents]:
    """The source archive, unless the recipe lacks the tools to build it and a wheel of plain Python needs none."""
    label = f"{release.project} {release.version}"
    source, *others = chooser.usable_files(release.project, release.version)
    contents = read_archive(chooser.index.fetch(source))
    tools = list(chooser.applicable(contents.build_requires))
    if lacking := ", ".join(_lacking(tools, {**chooser.target.build_tools, **chosen})):
        if wheel := next((file for file in others if is_plain_wheel(file)), None):
            notes.append(f"{label} is listed as a wheel, since its source is built with {lacking}")
            return wheel, read_archive(chooser.index.fetch(wheel))
        notes.append(f"{label} is built with {lacking}: see `builddependencies`, or ask for an older version")
    if tags_of(source) and not is_plain_wheel(source):
        notes.append(f"{label} has no source in the index, only compiled wheels")
    return source, contents


def _entry(
    chooser: Chooser, release: Release, needs: set[str], chosen: dict[str, Release], notes: list[str]
) -> ExtensionEntry:
    source, contents = _source(chooser, release, chosen, notes)
    # Spelt as in the file's name, so that the format's default finds the file.
    name = source.filename[: len(release.project)]
    version = re.sub(r"(-.*\.whl|\.tar\.\w+|\.zip|\.tgz)$", "", source.filename[len(name) + 1 :])
    module = import_name(name, contents.modules)
    wheels = [file for file in chooser.usable_files(release.project, release.version) if tags_of(file)]
    if wheels and not tags_of(source) and (module or not contents.modules):
        module = import_name(name, read_archive(chooser.index.fetch(wheels[0])).modules)  # laid out as installed
    tools = {canonicalize_name(tool.name) for tool in chooser.applicable(contents.build_requires)}
    before = tuple(sorted((needs | (chosen.keys() & tools)) - {release.project}))
    return ExtensionEntry(
        name, version, source.filename, verify.digest(chooser.index.fetch(source), "sha256"), module, before
    )


def _lacking(tools: list[Requirement], available: Mapping[str, Provided | Release]) -> Iterator[str]:
    for tool in tools:
        present = available.get(canonicalize_name(tool.name))
        if present is None:
            yield str(tool)
        elif not tool.specifier.contains(present.version, prereleases=True):
            yield f"{tool} (there is {present.version})"


def _dependencies_first(entries: dict[str, ExtensionEntry]) -> list[str]:
    """Extensions are installed without their requirements, so a cycle may be cut anywhere."""
    graph = {project: [name for name in entry.needs if name in entries] for project, entry in entries.items()}
    while True:
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            needed, needer = error.args[1][:2]
            graph[needer].remove(needed)


def as_recipe_text(listing: Listing) -> str:
    lines = [f"# {each.name} {each.version} comes from {each.module}" for each in listing.provided]
    lines.append("exts_list = [")
    lines += [indent(entry_text(entry), "    ") + "," for entry in listing.extensions]
    return "\n".join([*lines, "]"])


def entry_text(entry: ExtensionEntry, more: Mapping[str, str] | None = None) -> str:
    """`more` holds further options, as they are written."""
    template = entry.file.replace(f"-{entry.version}", "-%(version)s", 1).replace(f"{entry.name}-%", "%(name)s-%", 1)
    options = {
        "modulename": entry.modulename and repr(entry.modulename),
        **(more or {}),
        "source_tmpl": None if template == "%(name)s-%(version)s.tar.gz" else repr(template),
        "checksums": repr([entry.sha256]),
    }
    lines = "".join(f"    {key!r}: {value},\n" for key, value in options.items() if value)
    return f"({entry.name!r}, {entry.version!r}, {{\n{lines}}})"
