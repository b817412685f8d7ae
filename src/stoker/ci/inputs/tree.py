"""The project's files at one moment, and which of them patterns of inputs mean."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from stoker.ci import patterns
from stoker.ci.inputs import git

PLACEHOLDERS = (".gitignore", ".gitkeep", ".keep")  # all that git sees of a folder of data


class ProjectTree:
    def __init__(self, root: Path, own: Sequence[str], warn: Callable[[str], None] = lambda _: None) -> None:
        """`own` are patterns for what stoker itself writes inside the project."""
        self.root = root
        self._own = own
        self._warn = warn
        self._ignored: dict[str, list[str]] = {}
        self._is_link: dict[str, bool] = {}

    @cached_property
    def visible(self) -> patterns.FileSet:
        files = patterns.FileSet(git.visible_files(self.root, self._warn))
        return files.without(files.matching(self._own))

    def ignored(self, inputs: Sequence[str]) -> set[str]:
        """The files that git ignores count where a pattern matches no other."""
        found = {path for pattern in patterns.wanted(inputs) for path in self._ignored_for(pattern)}
        return patterns.FileSet(sorted(found)).matching(inputs)

    def named(self, inputs: Sequence[str]) -> set[str]:
        found = self.visible.matching(inputs) | self.ignored(inputs)
        return found | self._in_linked_folders(found, inputs, set())

    def has(self, pattern: str) -> bool:
        return bool(self.visible.of(pattern) or self._ignored_for(pattern))

    def _ignored_for(self, pattern: str) -> list[str]:
        if pattern not in self._ignored:
            unseen = [
                plain
                for plain in patterns.alternatives(pattern)
                if all(path.endswith(PLACEHOLDERS) for path in self.visible.of(plain))
            ]
            self._ignored[pattern] = patterns.on_disk(self.root, unseen)
        return self._ignored[pattern]

    def _in_linked_folders(self, paths: set[str], inputs: Sequence[str], entered: set[Path]) -> set[str]:
        self._is_link |= {path: os.path.islink(f"{self.root}/{path}") for path in paths.difference(self._is_link)}
        found = set()
        for link in sorted(filter(self._is_link.get, paths)):
            target = Path(os.path.realpath(self.root / link))
            if target.is_dir() and target not in entered and not (self.root / link).is_relative_to(target):
                entered.add(target)
                inner = {path for path in patterns.inside(self.root, link) if patterns.matches(inputs, path)}
                found |= inner | self._in_linked_folders(inner, inputs, entered)
        return found
