"""From a failure to the edits worth trying, the likeliest first."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from stoker.authoring.fix import extensions, flags, layout, sanity, tidying
from stoker.authoring.fix.code import words_around
from stoker.authoring.fix.dependencies import DependencyEdits
from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import appending, in_turn, setting, toolchain_options
from stoker.authoring.installed import OF_THE_COMPILER
from stoker.authoring.python_needs import Lister
from stoker.diagnose import edits
from stoker.diagnose.model import Finding
from stoker.recipe.easyblocks import is_a

FINDINGS_USED = 3
OF_ANOTHER_VERSION = ("compile-error", "undefined-symbol", "dependency-version")
LANGUAGES = {"PythonPackage": "Python", "PerlModule": "Perl", "RPackage": "R"}


class Proposer:
    def __init__(self, dependencies: DependencyEdits, lister: Lister, *, is_parallel: bool) -> None:
        self._dependencies, self._lister, self._is_parallel = dependencies, lister, is_parallel

    def __call__(self, setback: Setback) -> list[Remedy]:
        """It looks into the build's folders now, since the next trial replaces them."""
        if not setback.stage:
            return list(self._dependencies.aligning())
        found = [*layout.patch_places(setback), *sanity.moved_paths(setback), *tidying.tidying(setback)]
        found += [*flags.with_search_path(setback), *flags.with_own_compilers(setback), *extensions.perl_names(setback)]
        found += self._with_language(setback)
        found += extensions.import_names(setback.findings[0], setback)
        for remedy, tools in layout.rearranging(setback):
            found += self._with_tools(remedy, tools, setback)
        if tidying.is_stale(setback):
            found += self._of_edit(edits.Regenerate(), setback.findings[0], setback)
        if setback.probed:
            found += self._dependencies.providing(setback.probed, setback, False)
        for finding in setback.findings[:FINDINGS_USED]:
            proposed = (*flags.named_by(finding, setback), *finding.edits)
            ways = [list(self._of_edit(edit, finding, setback)) for edit in proposed]
            if finding.kind in OF_ANOTHER_VERSION:
                ways.append(list(self._dependencies.suspected(words_around(finding, setback), setback)))
            found += [
                each for rank in range(max(map(len, ways), default=0)) for way in ways for each in way[rank : rank + 1]
            ]
        if (
            self._is_parallel
            and setback.phase in ("build", "install")
            and setback.findings[0].kind != "toolchain-too-new"
        ):
            found.append(Remedy("build with one job", setting("maxparallel", 1)))
        return found

    def _with_language(self, setback: Setback) -> Iterator[Remedy]:
        """Without it, the package is built with the host's interpreter, and fails in any number of ways."""
        for easyblock, language in LANGUAGES.items():
            is_loaded = f"EBROOT{language.upper()}" in setback.env or setback.recipe.name == language
            if not is_loaded and any(is_a(part.easyblock, easyblock) for part in setback.recipe.parts):
                yield from islice(self._dependencies.adding(language, setback, False), 1)

    def _of_edit(self, edit: edits.RecipeEdit, finding: Finding, setback: Setback) -> Iterator[Remedy]:
        part, dependencies = setback.part, self._dependencies
        match edit:
            case edits.AddFlags():
                yield from flags.with_flags(edit, setback, "\n".join(line.text for line in finding.evidence))
            case edits.LinkLibrary():
                yield from self._linking(edit, finding, setback)
            case edits.SetToolchainOption(name, value):
                yield Remedy(f"set the toolchain option {name} to {value}", toolchain_options(lambda _: {name: value}))
            case edits.SetParameter(name, value):
                yield Remedy(f"set {name} to {value!r}", setting(name, value))
            case edits.AppendText(name, text):
                yield Remedy(f"add {text} to {name}", appending(name, text, part))
            case edits.AddDependency(name, build_only):
                yield from dependencies.adding(name, setback, build_only)
            case edits.ChangeVersion(name):
                yield from dependencies.other_versions(name, setback)
            case edits.Regenerate():
                yield from self._with_tools(Remedy("run autoreconf", tidying.regenerating()), ("Autotools",), setback)
            case edits.ProvideSubject(build_only):
                yield from self._providing(finding, setback, build_only)

    def _linking(self, edit: edits.LinkLibrary, finding: Finding, setback: Setback) -> Iterator[Remedy]:
        """The stack's library goes before the host's."""
        library = replace(finding, subject=edit.library, subject_type="library")
        is_there = edit.is_loaded or edit.library in OF_THE_COMPILER
        added = None if is_there else next(self._dependencies.providing(library, setback, False), None)
        if added and finding.kind == "dependency-version":  # it is on the link line, in another version
            yield added
        for link in flags.with_library(edit.library, setback):
            yield Remedy(f"{added.what} and {link.what}", in_turn(added.change, link.change)) if added else link

    def _providing(self, finding: Finding, setback: Setback, build_only: bool) -> Iterator[Remedy]:
        yield from extensions.reordering(finding, setback)
        providing = partial(self._dependencies.providing, finding, setback, build_only)
        yield from providing(lambda name: not extensions.is_incidental(name, finding))
        yield from extensions.from_the_index(finding, setback, self._lister, self._dependencies.generation)
        yield from providing(lambda name: extensions.is_incidental(name, finding))

    def _with_tools(self, remedy: Remedy, tools: tuple[str, ...], setback: Setback) -> Iterator[Remedy]:
        """With the generation's tools, or else with the host's."""
        lacking = [name for name in tools if name not in {each.name for each in setback.recipe.dependencies}]
        added = [each for name in lacking if (each := next(self._dependencies.adding(name, setback, True), None))]
        if added and not setback.recipe.toolchain.is_system:
            what = " and ".join(each.what for each in (remedy, *added))
            yield replace(remedy, what=what, change=in_turn(*(each.change for each in (remedy, *added))))
        yield remedy
