"""Build the drafts of a new recipe until one works, and take its checks and its libraries from the install."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from stoker.api.planning import draft_plan
from stoker.api.suppliers import SupplierFinder
from stoker.api.trials import Trials, built_first, takes_hours
from stoker.authoring import installed
from stoker.authoring.fix.dependencies import DependencyEdits
from stoker.authoring.fix.proposing import Proposer
from stoker.authoring.fix.search import Mender
from stoker.authoring.new.draft import listed, paths_text
from stoker.authoring.new.writer import Draft, Drafter
from stoker.authoring.python_needs import Lister
from stoker.errors import StokerError
from stoker.install.workspace import Workspace
from stoker.plan.catalog import RecipeFinder
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.lists import set_parameter
from stoker.settings import Settings

MOST_TRIES, MOST_SECONDS = 10, 1800
MOST_DEPENDENCIES = 20  # that a trial builds first


class DraftTrials:
    def __init__(
        self,
        drafter: Drafter,
        folder: Path,
        index: RecipeIndex,
        settings: Settings,
        suppliers: SupplierFinder,
        lister: Lister,
        tell: Callable[[str], None],
    ) -> None:
        self._drafter, self._folder, self._index = drafter, folder, index
        self._settings, self._suppliers, self._lister, self._tell = (
            replace(settings, keep_build_dir=True),
            suppliers,
            lister,
            tell,
        )

    def best_of(self, drafts: Iterator[Draft]) -> tuple[Draft, bool | None]:
        """The first that builds, or else the first of all, and whether that was tried."""
        results: list[tuple[Draft, bool | None]] = []
        for draft in drafts:
            if lacking := self._too_much_to_build(draft):
                draft.notes.append(f"it was not built, as that takes {lacking} first; install that, or see --use-host")
                results.append((draft, None))
            elif self._settled(draft):
                return draft, True
            else:
                results.append((draft, False))
        return self.untried(results[0][0]), results[0][1]

    def untried(self, draft: Draft) -> Draft:
        if draft.needs_paths:
            guess = {"files": [f"bin/{self._drafter.read(draft.text).name.lower()}"], "dirs": []}
            self._set(draft, "sanity_check_paths", paths_text(guess))
            if draft.needs_files:
                self._set(draft, "files_to_copy", repr([([Path(guess["files"][0]).name], "bin")]))
            draft.notes.append(f"its sanity paths{' and files_to_copy' * draft.needs_files} are a guess")
        return draft

    def _too_much_to_build(self, draft: Draft) -> str:
        finder = RecipeFinder([self._drafter.read(draft.text)], self._index, self._settings.recipes)
        steps = built_first(draft_plan(finder, self._settings))
        long = [spec.module for spec in steps if takes_hours(spec)]
        return ", ".join(long) or f"{len(steps)} dependencies" * (len(steps) > MOST_DEPENDENCIES)

    def _settled(self, draft: Draft) -> bool:
        recipe = self._drafter.read(draft.text)
        trials = Trials(recipe, self._folder, self._settings, self._tell)
        self._tell(f"Trying {recipe.module} with {recipe.package.easyblock}")
        try:
            if not self._mended(draft, trials) or (draft.needs_files and not self._with_files(draft, trials)):
                return False
            root = trials.installed(self._drafter.read(draft.text))
            if draft.needs_paths:
                if not any((paths := installed.paths_to_check(root, recipe.name)).values()):
                    draft.notes.append("it built, and installed nothing")
                    return False
                if recipe.package.easyblock == "PerlModule":
                    paths["dirs"] = (
                        ["lib/perl5/site_perl/%(perlver)s"]
                        if any(root.glob("lib/perl5/site_perl/5*"))
                        else paths["dirs"]
                    )
                self._set(draft, "sanity_check_paths", paths_text(paths))
                draft.needs_paths = False
            if not any(root.glob("bin/*")):
                self._set(draft, "moduleclass", "'lib'")
            self._with_libraries(draft, trials, root)
            if self._with_command(draft, trials, root) or trials.check(draft.text):
                return True
            draft.notes.append("it built, and fails the sanity check that was taken from its install")
            return False
        except StokerError as error:
            draft.notes.append(f"it could not be built: {error.cause}")
            return False

    def _mended(self, draft: Draft, trials: Trials) -> bool:
        recipe = self._drafter.read(draft.text)
        dependencies = DependencyEdits(recipe, RecipeFinder([], self._index, self._settings.recipes), self._suppliers)
        proposer = Proposer(dependencies, self._lister, is_parallel=self._settings.jobs > 1)
        mending = Mender(recipe, trials.build, proposer, self._tell).mend(draft.text, MOST_TRIES, MOST_SECONDS)
        draft.text = mending.text
        if mending.setback:
            draft.notes.append(f"it fails in {mending.setback.stage or 'planning'}: {mending.setback.summary}")
        return mending.setback is None

    def _with_files(self, draft: Draft, trials: Trials) -> bool:
        recipe = self._drafter.read(draft.text)
        folder = trials.source_dir(recipe) / (recipe.package.parameters.get("start_dir") or "")
        if recipe.package.easyblock == "CMakeMakeCp":
            folder = Workspace(trials.settings, recipe.module).build_dir / "easybuild_obj"
        copies = installed.products_in(folder)
        if not copies:
            draft.notes.append("make built no program and no library")
            return False
        self._set(draft, "files_to_copy", listed(copies))
        draft.needs_files = False
        return trials.build(draft.text, False) is None

    def _with_command(self, draft: Draft, trials: Trials, root: Path) -> bool:
        """The first way of asking its main program that works. True if one did, and so all checks have passed."""
        programs = [
            path
            for path in installed.paths_to_check(root, self._drafter.read(draft.text).name)["files"]
            if path.startswith("bin/")
        ]
        name = Path(min(programs, key=len, default="")).name
        for option in ("--version", "--help") if re.fullmatch(r"\w[\w.+-]*", name) else ():
            trial = Draft(draft.text, [])
            self._set(trial, "sanity_check_commands", repr([f"timeout 20 {name} {option}"]))
            if trials.check(trial.text):
                self._set(draft, "sanity_check_commands", repr([f"{name} {option}"]))
                return True
        return False

    def _with_libraries(self, draft: Draft, trials: Trials, root: Path) -> None:
        """A library that the build took from the host should come from the generation."""
        trial = Draft(draft.text, [])
        taken = [
            name
            for name in installed.libraries_used(root)
            if self._drafter.depend(trial, self._suppliers.of_library(name))
        ]
        if trial.text == draft.text:
            return
        if not self._too_much_to_build(trial) and trials.build(trial.text, False) is None:
            draft.text = trial.text
        else:
            draft.notes.append(
                f"it links the host's {', '.join(taken)}, as it could not be built with the generation's"
            )
            trials.build(draft.text, False)

    def _set(self, draft: Draft, name: str, value: str) -> None:
        editor = Editor(draft.text, "new.eb")
        set_parameter(editor, name, value)
        draft.text = editor.result()
