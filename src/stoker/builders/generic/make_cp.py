"""make, and then copy the results by hand."""

from pathlib import Path

from stoker.actions import Actions, Asking, Copy, MakeDir
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.helpers import as_list, matches
from stoker.builders.parameters import Parameter

_Pattern = str | tuple[str, str]


class MakeCp(ConfigureMake):
    ignores = ["install_cmd"]
    files_to_copy = Parameter[list[str | tuple[str | list[_Pattern], str]]](
        [], words="a list of patterns, or of ([patterns], folder)"
    )
    with_configure = Parameter[bool](False)

    def configure(self) -> Actions:
        if self.with_configure:
            yield from super().configure()

    def install(self) -> Actions:
        for entry in self.files_to_copy:
            patterns, subfolder = (entry, "") if isinstance(entry, str) else entry
            yield MakeDir(self.install_dir / subfolder)
            for pattern in as_list(patterns):
                yield from self._copy(pattern, self.install_dir / subfolder)

    def _copy(self, entry: _Pattern, target: Path) -> Actions:
        """A pair of a pattern and a name copies one file under that name."""
        pattern, new_name = (entry, None) if isinstance(entry, str) else entry
        root, found = yield from self._find(pattern)
        if new_name and len(found) > 1:
            raise self.error(f"{len(found)} files match {pattern!r}, but only one can be {new_name}", "files_to_copy")
        files = set((yield from matches(pattern, root, "file")))
        for path in found:
            name = new_name or ("" if path == root else path.name)
            # A link that is copied alone would lose what it points to.
            yield Copy(path, target / name, keep_links=path not in files and bool(self.option("keepsymlinks")))

    def _find(self, pattern: str) -> Asking[tuple[Path, list[Path]]]:
        roots = list(dict.fromkeys([self.work_dir, self.start_dir, *self.source_dirs[:1]]))
        for root in roots:
            if found := (yield from matches(pattern, root, guess=True)):
                return root, found
        raise self.error(f"nothing in {' or '.join(map(str, roots))} matches {pattern!r}", "files_to_copy")
