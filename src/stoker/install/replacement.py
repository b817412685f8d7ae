"""Commit a new install without costing people their changes to the earlier one, or breaking what depends on it.

Naming a recipe with --rebuild asks for a fresh install: changes are then put aside, and dependents may break. Any other
rebuild carries the changes over, and is refused where it can't, or where a dependent would break.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.install.job import InstallJob
from stoker.modules.model import AddPath, Module
from stoker.store import layout
from stoker.store.commit.local_changes import LocalChanges
from stoker.store.commit.module_text import module_text, with_edits
from stoker.store.commit.transaction import Transaction
from stoker.store.manifest import Manifest, manifest_unless_damaged
from stoker.store.prefix import Store, is_by_easybuild
from stoker.store.recording import with_its_history
from stoker.system.files import flush_tree, read_if_there

_NAMED = 5


class ReplacementRefusedError(StokerError):
    """The new install is sound, but would do harm in the earlier one's place."""


class Replacement:
    def __init__(self, job: InstallJob, store: Store, transaction: Transaction, *, began_as_copy: bool = False) -> None:
        self._job = job
        self._store = store
        self._transaction = transaction
        self._began_as_copy = began_as_copy
        self._earlier = earlier if (earlier := transaction.earlier_dir) and earlier.is_dir() else None
        self._earlier_manifest = manifest_unless_damaged(self._earlier) if self._earlier else None
        self._is_asked_for = job.settings.rebuild and job.spec.is_named
        self._place = store.place(job.spec.module)
        self._warnings: list[str] = []

    def commit(self, manifest: Manifest, module: Module, text: bytes | None) -> list[str]:
        """Returns warnings."""
        new, text = self._transaction.files_dir, text or module_text(self._store, module)
        changes = LocalChanges(self._earlier) if self._earlier else None
        kept, displaced = self._sort_out(changes) if changes else ([], [])
        edited_text, displaced_module = self._sort_out_module(text)
        by_hand = [path for path in displaced if changes and path not in changes.doubtful]
        if not self._is_asked_for and changes and changes.are_certain and (by_hand or displaced_module):
            names = _some_of([*by_hand, *(["its module file"] if displaced_module else [])])
            self._refuse(f"that would undo what was changed by hand in {names}", "which keeps a copy of those")
        manifest = self._spare_dependents(manifest, module, kept)
        manifest = with_its_history(manifest, self._job.spec, self._store, self._earlier)
        if changes and self._began_as_copy:
            changes.keep_off_the_list(kept, new)
        elif changes:
            changes.copy(kept, new)
        self._put_aside(changes, displaced, displaced_module)
        self._transaction.commit(manifest, module, text=text, edited_text=edited_text, spared=set(kept))
        return self._warnings

    def _sort_out(self, changes: LocalChanges) -> tuple[list[str], list[str]]:
        """The changes that the new install keeps, and those that have no place in it."""
        new = self._transaction.files_dir
        absent = changes.missing_from(new)
        if self._began_as_copy:
            return sorted(set(changes.paths).difference(absent)), absent
        carried = [] if self._is_asked_for else [path for path in absent if changes.can_carry(path, new)]
        return carried, sorted(set(absent).difference(carried))

    def _sort_out_module(self, text: bytes) -> tuple[bytes | None, Path | None]:
        """The new text with the edits of the earlier module file, or else that file if it is to be put aside."""
        file = self._transaction.earlier_module_file()
        current = file and read_if_there(file)
        original = self._earlier and read_if_there(self._earlier / layout.MODULE_COPY)
        if not (file and current) or current in (original, text):
            return None, None
        is_twins = self._earlier_manifest and self._earlier_manifest.module.name != self._job.spec.module
        if is_twins or not original:  # what the file held at first is not known
            from stoker.store.query.breakage import installed_at

            is_untouched = self._earlier and file.stat().st_mtime <= installed_at(self._earlier)
            return None, None if is_untouched and is_by_easybuild(current) else file
        is_afresh = self._is_asked_for and self._job.spec.mode != "skip"
        is_same_syntax = original.startswith(b"#%Module") == text.startswith(b"#%Module")
        merged = with_edits(original, current, text) if text and is_same_syntax and not is_afresh else None
        return merged, None if merged else file

    def _spare_dependents(self, manifest: Manifest, module: Module, kept: list[str]) -> Manifest:
        """Notes what `list` and `verify` need in order to find those that are broken."""
        if self._earlier is None:
            return replace(manifest, serves_since=None, broke=())
        from stoker.store.query.breakage import installed_at, is_unmended
        from stoker.store.query.dependents import Edition, Succession
        from stoker.store.query.survey import Survey  # a first install needs none of these

        earlier = self._earlier_manifest
        broke = tuple(old for old in earlier.broke if is_unmended(self._store, old)) if earlier else ()
        before = Edition(self._earlier, earlier.module if earlier else self._module_by_another(self._earlier, module))
        succession = Succession(self._place.install_dir, before, Edition(self._transaction.files_dir, module), kept)
        if succession.takes_nothing_away():
            since = (earlier and earlier.serves_since) or installed_at(self._earlier)
            return replace(manifest, serves_since=since, broke=broke)
        casualties = list(succession.casualties(Survey(self._store)))
        left = (casualty for casualty in casualties if casualty.module not in self._job.replaced_too)
        if broken := [f"{casualty.module} (its {casualty.file} needs {casualty.wanted})" for casualty in left]:
            if not self._is_asked_for:
                self._refuse(f"that would break {_some_of(broken)}", "or name their recipes too")
            self._warnings.append(f"it broke {_some_of(broken)}; rebuild those")
        return replace(manifest, serves_since=None, broke=(*broke, *casualties))

    def _module_by_another(self, earlier: Path, otherwise: Module) -> Module:
        with suppress(StokerError, OSError):
            found = self._store.module(otherwise.name)
            # During a rebuild in place, it leads to where the earlier tree was set aside.
            changes = (
                replace(change, path=change.path.replace(str(earlier), str(self._place.install_dir)))
                for change in found.changes
                if isinstance(change, AddPath)
            )
            return replace(found, changes=tuple(changes))
        return otherwise

    def _put_aside(self, changes: LocalChanges | None, paths: list[str], module_file: Path | None) -> None:
        parameters = self._job.spec.recipe.package.parameters
        keeps_all = changes and not self._began_as_copy and not parameters.get("cleanupoldinstall", True)
        if not (paths or module_file or keeps_all):
            return
        aside = self._place.saved_changes()
        if changes:
            changes.copy(changes.all_paths() if keeps_all else paths, aside)
        aside.mkdir(exist_ok=True)
        if module_file:
            shutil.copy(module_file, aside / "earlier-module-file")
        flush_tree(aside)
        if keeps_all:
            self._warnings.append(f"the earlier install is now in {aside}, as the recipe asks")
        else:
            names = _some_of([*paths, *(["the module file"] if module_file else [])])
            sure = "was" if changes and changes.are_certain and not changes.doubtful else "may have been"
            self._warnings.append(f"what {sure} added or changed by hand is now in {aside}: {names}")

    def _refuse(self, harm: str, advice: str) -> None:
        recipe = os.path.basename(self._job.spec.recipe.path)
        hint = f"to replace it all the same, name {recipe} with --rebuild, {advice}"
        raise ReplacementRefusedError(f"{self._job.spec.module} stays as it was, since {harm}", hint=hint)


def _some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
