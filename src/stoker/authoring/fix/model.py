"""A failed trial, and an edit to try on it."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from stoker.authoring.fix.probes import last_probe
from stoker.authoring.fix.whereabouts import Whereabouts, whereabouts
from stoker.diagnose.model import Finding
from stoker.diagnose.wording import shape
from stoker.errors import StokerError
from stoker.phases import Phase
from stoker.recipe.model import Part, Recipe
from stoker.recipe.templates import expand_text
from stoker.sources.unpack import start_folder
from stoker.system.text import decode

Change = Callable[[str, Recipe], str]
"""From a recipe's text and its meaning to the new text. It raises InputError if it can't be written."""


class CostlyError(StokerError):
    """A trial was not started, as one of its dependencies takes too long to build."""


class OutOfTimeError(StokerError):
    """A trial was stopped."""


class Remedy(Struct, frozen=True):
    what: str  # completes "try to ..."
    change: Change
    resumes: bool = False  # what was compiled so far stays right


class Setback(Struct, frozen=True, dict=True):
    """How one build of the recipe failed. The folders are there only until the next one starts."""

    recipe: Recipe
    stage: str  # the phase, and the extension's name and version; empty if it could not be planned
    cause: str
    findings: tuple[Finding, ...] = ()
    build_dir: Path | None = None
    install_dir: Path | None = None  # what it had installed
    env: dict[str, str] = {}
    output: str = ""  # the end of the log

    @property
    def phase(self) -> str:
        return self.stage.partition(" ")[0]

    @property
    def part(self) -> Part:
        parts = [part for part in self.recipe.parts[1:] if f" {part.name} {part.version}".rstrip() in self.stage]
        return max(parts, key=lambda part: len(part.name), default=self.recipe.package)

    @cached_property
    def source_dir(self) -> Path | None:
        """Where the first source was unpacked."""
        if not (self.build_dir and self.build_dir.is_dir()):
            return None
        own = [path for path in self.build_dir.iterdir() if path.name != "easybuild_obj" and path.name[0] != "."]
        return start_folder(own[0]) if len(own) == 1 and own[0].is_dir() else self.build_dir

    @cached_property
    def start_dir(self) -> Path | None:
        written = expand_text(self.part.parameters.get("start_dir") or "", self.part.templates)
        return folder if self.source_dir and (folder := self.source_dir / written).is_dir() else None

    @cached_property
    def makefile_name(self) -> str | None:
        """Of the one that make reads first."""
        named = re.findall(r"(?:^|\s)-f\s*(\S+)", str(self.part.parameters.get("buildopts")))
        folders = re.findall(r"(?:^|\s)-C\s+(\S+)", str(self.part.parameters.get("buildopts")))
        names = (str(Path(*folders, name)) for name in (*named, "GNUmakefile", "makefile", "Makefile"))
        return next((name for name in names if self.start_dir and (self.start_dir / name).is_file()), None)

    @cached_property
    def makefile(self) -> str:
        folder, name = self.start_dir, self.makefile_name
        return decode((folder / name).read_bytes()) if folder and name else ""

    @cached_property
    def probed(self) -> Finding | None:
        """What configure lacked, if the finding does not tell."""
        first = next(iter(self.findings), None)
        if first is None or self.phase != Phase.CONFIGURE or (first.subject and first.kind != "unknown"):
            return None
        return last_probe(first, self.output)

    @cached_property
    def unseen(self) -> Whereabouts | None:
        """Where a dependency has what the build did not find."""
        return whereabouts(self.probed or self.findings[0], self.env) if self.findings else None

    @property
    def progress(self) -> int:
        return list(Phase).index(Phase(self.phase)) if self.phase else -1

    @property
    def summary(self) -> str:
        first = self.findings[0] if self.findings else None
        return first.summary if first and (first.kind != "unknown" or first.rule) else self.cause.splitlines()[0]

    @property
    def signature(self) -> tuple[str, ...]:
        """Equal for two failures that are the same."""
        first = self.findings[0] if self.findings else None
        is_lacking = first is not None and first.kind == "missing-dependency" and first.subject
        if first is None or not first.evidence or (self.phase == Phase.SANITY and not is_lacking):
            return self.stage, re.sub(r"(?<![\w.])/\S*/", "", self.cause), first.subject if first else ""
        return (
            self.stage,
            first.kind,
            self.probed.subject if self.probed else first.subject if first.rule else "",
            shape(re.sub(r"\S*/", "", _first_line(first))),
            self.unseen.folder if self.unseen else "",  # the dependency that has it is a step forward
        )


def _first_line(finding: Finding) -> str:
    """Without the names of a compiler's temporary files."""
    return re.sub(r"\bcc\w{6}\.", "", finding.evidence[0].text)
