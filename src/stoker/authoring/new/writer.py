"""The first texts of a new recipe: one for each way in which the package might be built."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from stoker.authoring.new import building, needs
from stoker.authoring.new.draft import SourceArchive, draft_text, listed, source_block
from stoker.authoring.new.project import Project, System
from stoker.authoring.port.generation import Generation, variant_of
from stoker.authoring.pydeps.archives import Contents, import_name
from stoker.authoring.pydeps.listing import ExtensionEntry, entry_text
from stoker.authoring.python_needs import Lister, parsed, with_build_tools, with_dependency, with_python_needs
from stoker.errors import InputError, StokerError
from stoker.recipe.model import Recipe, ToolchainName
from stoker.recipe.reading.reader import parse_recipe
from stoker.versions import version_key

EASYBLOCKS = {"autotools": "ConfigureMake", "cmake": "CMakeMake", "meson": "MesonNinja", "cargo": "Cargo"}
EASYBLOCKS |= {"r": "RPackage", "perl": "PerlModule", "python": "PythonBundle"}
LANGUAGES = {"python": "Python", "perl": "Perl", "r": "R"}
ANYTHING = {"sanity_check_paths": "{'files': [], 'dirs': ['.']}"}  # until a trial shows what it installs


class Draft(Struct):
    text: str
    notes: list[str]
    needs_paths: bool = False  # its sanity paths are yet to be taken from an install
    needs_files: bool = False  # and so is `files_to_copy`


class Drafter:
    def __init__(
        self,
        path: str,
        toolchain: ToolchainName,
        generation: Generation,
        lister: Lister,
        suppliers: Callable[[str], Sequence[str]],
    ) -> None:
        self._path, self._toolchain, self._generation = path, toolchain, generation
        self._lister, self._suppliers = lister, suppliers

    def drafts(self, project: Project, archive: SourceArchive, contents: Contents | None) -> Iterator[Draft]:
        """`contents` are those of a Python package."""
        refusals, texts = [], set()
        for system, folder in project.systems:
            try:
                for draft in self._of_system(project, archive, contents, system, folder):
                    if draft.text not in texts:
                        texts.add(draft.text)
                        yield draft
            except StokerError as refusal:  # another way of building may do
                refusals.append(refusal)
        if not texts:
            raise refusals[0]

    def _of_system(
        self, project: Project, archive: SourceArchive, contents: Contents | None, system: System, folder: str
    ) -> Iterator[Draft]:
        if system == "python":
            assert contents
            yield from self._of_python(project, archive, contents)
        elif system == "make":
            yield from self._of_make(project, archive, folder)
        elif system == "cmake" and not building.cmake_installs(project):
            yield self._of_others(project, archive, system, folder, copies=True)
        else:
            yield self._of_others(project, archive, system, folder)

    def read(self, text: str) -> Recipe:
        return parse_recipe(text, self._path)

    def base(
        self,
        project: Project,
        easyblock: str,
        blocks: list[dict[str, str]],
        tools: Sequence[str] = (),
        language: str = "",
    ) -> Draft:
        """A recipe on GCCcore needs binutils. With the system's toolchain, the host may have the tools."""
        draft = Draft(draft_text(project, self._toolchain, easyblock, blocks), [])
        if language and not self.depend(draft, [language]):
            toolchain = f"{self._toolchain.name} {self._toolchain.version}"
            raise InputError(f"there is no recipe of {language} for {toolchain}", hint="choose another --toolchain")
        for name in (*["binutils"] * (self.read(draft.text).toolchain.name == "GCCcore"), *tools):
            self.depend(draft, [name], build_only=True)
        return draft

    def depend(self, draft: Draft, names: Sequence[str], *, build_only: bool = False) -> Recipe | None:
        """On the first of the names that the generation has."""
        recipe = self.read(draft.text)
        for name in (name for name in names if name != recipe.name):
            if provider := self._generation.usual(name, recipe.toolchain):
                if name not in {each.name for each in recipe.dependencies}:
                    draft.text = with_dependency(draft.text, recipe, provider, self._generation, build_only)
                return provider
        return None

    def _of_others(
        self, project: Project, archive: SourceArchive, system: System, folder: str, *, copies: bool = False
    ) -> Draft:
        crates = _crates(project) if system == "cargo" else {}
        checksums = {f"{name}-{version}.tar.gz": value for (name, version), value in crates.items()}
        options = building.options_for(project, system, folder)
        options |= {"files_to_copy": "['CMakeLists.txt']"} if copies else {}
        checks = {"sanity_check_paths": "{\n    'files': [],\n    'dirs': [name],\n}"} if system == "r" else ANYTHING
        blocks = [
            source_block(project, archive, checksums),
            {"crates": listed([*crates])} if crates else {},
            options,
            checks,
        ]
        draft = self.base(
            project,
            EASYBLOCKS[system] + "Cp" * copies,
            blocks,
            needs.tools_needed(project, system, folder),
            LANGUAGES.get(system, ""),
        )
        for library in needs.libraries_needed(project, system, folder):
            if not self.depend(draft, self._suppliers(library)):
                draft.notes.append(f"it asks for {library}, and no recipe of the generation is known to have that")
        self._with_extensions(draft, needs.extensions_needed(project, system), LANGUAGES.get(system, ""))
        draft.needs_paths, draft.needs_files = checks is ANYTHING, copies
        return draft

    def _with_extensions(self, draft: Draft, names: list[str], language: str) -> None:
        """What no recipe lists may be part of the language itself. The trial will tell."""
        own = self._generation.usual(language, self._toolchain) if names else None
        for name in (name for name in names if own and name not in {part.name for part in own.extensions}):
            holders = [
                recipe
                for recipe in self._generation.recipes
                if recipe.name == name.replace("::", "-")
                or (recipe.name.startswith(f"{language}-bundle") and name in {part.name for part in recipe.extensions})
            ]
            holders.sort(
                key=lambda each: (self._generation.users[variant_of(each)], version_key(each.version)), reverse=True
            )
            if not _is_in_core(name, language):
                self.depend(draft, [each.name for each in holders])

    def _of_make(self, project: Project, archive: SourceArchive, folder: str) -> Iterator[Draft]:
        options = building.options_for(project, "make", folder)
        if places := building.install_places(project, folder):
            own = {"skipsteps": "['configure']", **options, "buildopts": repr(places), "installopts": "buildopts"}
            draft = self.base(project, "ConfigureMake", [source_block(project, archive), own, ANYTHING])
            yield Draft(draft.text, draft.notes, needs_paths=True)
        draft = self.base(
            project,
            "MakeCp",
            [source_block(project, archive), {**options, "files_to_copy": "['*[Mm]akefile']"}, ANYTHING],
        )
        yield Draft(draft.text, draft.notes, needs_paths=True, needs_files=True)

    def _of_python(self, project: Project, archive: SourceArchive, contents: Contents) -> Iterator[Draft]:
        """First on the generation's recipes. Then with extensions alone, in case those can't be had."""
        module = import_name(project.name, contents.modules)
        entry = ExtensionEntry(project.name, project.version, archive.filename, archive.sha256, module, ())
        is_on_pypi = archive.folder_url == "pypi"
        more = {"source_urls": repr([archive.folder_url])} if archive.folder_url and not is_on_pypi else {}
        requires = contents.metadata.requires or needs.python_requirements(project)
        wanted = parsed([f"{project.name}=={project.version}"] if is_on_pypi else requires)
        is_compiled = building.has_compiled_code(project)  # its pure wheel, if it has one, is a slower substitute
        for may_take_wheel, generation in product((False, True) if is_compiled else (True,), (self._generation, None)):
            draft = self._bundle(project, entry, more)
            tools = parsed(contents.build_requires)
            draft.text, lacking = with_build_tools(draft.text, self.read(draft.text), tools, self._lister, generation)
            if lacking and is_on_pypi and may_take_wheel and (wheel := self._wheel_of(draft, wanted[0])):
                draft = self._bundle(project, wheel, more)
                draft.notes += ["it takes the pure Python wheel, without the package's compiled code"] * is_compiled
                lacking = []
            recipe = self.read(draft.text)
            try:
                draft.text, notes = with_python_needs(draft.text, recipe, [*wanted, *lacking], self._lister, generation)
            except InputError:
                if may_take_wheel and not generation:  # the last way
                    raise
                continue
            draft.notes += [note for note in notes if not note.startswith("it now ")]
            yield draft

    def _bundle(self, project: Project, entry: ExtensionEntry, more: dict[str, str]) -> Draft:
        own = replace(entry, name=project.name)
        written = entry_text(own, more).replace(f"({project.name!r}, {entry.version!r},", "(name, version,", 1)
        blocks = [{"exts_list": "[\n    " + written.replace("\n", "\n    ") + ",\n]"}]
        return self.base(project, "PythonBundle", blocks, language="Python")

    def _wheel_of(self, draft: Draft, release: Requirement) -> ExtensionEntry | None:
        entries = self._lister(self.read(draft.text), [release]).extensions
        own = (each for each in entries if canonicalize_name(each.name) == canonicalize_name(release.name))
        return next((each for each in own if each.file.endswith("-any.whl")), None)


def _is_in_core(name: str, language: str) -> bool:
    """A bundle may have a newer copy of these, which is no reason to depend on it."""
    core = r"[a-z]+|Carp|Exporter|ExtUtils::MakeMaker|Test::More|Test::Simple"
    core += r"|File::(Spec|Temp|Path)|(Scalar|List)::Util|Encode|Data::Dumper|Storable"
    return language == "Perl" and bool(re.fullmatch(core, name))


def _crates(project: Project) -> dict[tuple[str, str], str]:
    """With their checksums, from Cargo.lock."""
    if not building.has_rust_program(project):
        hint = "a recipe lists such a library in the `crates` of the program that uses it"
        raise InputError(f"the crate {project.name} is a library, with no program to install", hint=hint)
    locked = [each for each in project.table("Cargo.lock").get("package", ()) if "source" in each]
    if not locked and project.table("Cargo.toml").get("dependencies") and not project.text("Cargo.lock"):
        raise InputError(
            "the sources have no Cargo.lock", hint="run `cargo generate-lockfile` in them, and pack them again"
        )
    if from_git := [each["name"] for each in locked if "checksum" not in each]:
        raise InputError(
            f"the crate {from_git[0]} does not come from a registry", hint="write this recipe's `crates` by hand"
        )
    return {(each["name"], each["version"]): each["checksum"] for each in locked}
