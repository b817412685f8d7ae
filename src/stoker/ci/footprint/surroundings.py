"""The machine and the checkout as they are now, to take a footprint from or to hold one against."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from stoker.ci.footprint.variables import of_families
from stoker.ci.ingredients import digest
from stoker.ci.inputs import git
from stoker.ci.inputs.installs import ModuleState, module_state
from stoker.ci.model import Job
from stoker.ci.state.digests import ABSENT, Digests
from stoker.ci.state.footprint import Anchor, Footprint
from stoker.settings import Settings
from stoker.system.files import names_in, walk

LARGEST_HASHED = 256 * 2**20  # of a file outside the project; a larger one counts by its size and time
_SHARED_ROOTS = ("", "/", "/usr", "/usr/local", "/opt")  # a module may name one, but does not own it
_SHOWN = {Anchor.SOFTWARE: "the installed ", Anchor.PROJECT: "", Anchor.HOME: "~/", Anchor.ROOT: "/"}


class Surroundings:
    """It looks at each thing outside the project once, so make a new one when a job may have changed some."""

    def __init__(self, digests: Digests, settings: Settings) -> None:
        self._digests = digests
        self._settings = settings
        self.folders = {
            Anchor.SOFTWARE: str(settings.software_dir),
            Anchor.PROJECT: str(digests.root),
            Anchor.HOME: os.path.expanduser("~").rstrip("/"),
            Anchor.ROOT: "",
        }
        self.foreseen: dict[str, str] = {}  # for a forecast: the digests of files that hits would restore
        self._content_outside = cache(self._content)
        self.search_path = cache(self._search_path)
        self._paths_of = cache(self._candidates)
        self.module = cache(self._module)
        self.host = cache(self._host)
        self._of_families = cache(self._names_in_families)
        self._environment = {_without_function_marks(name): value for name, value in os.environ.items()}

    def change_of(self, footprint: Footprint, job: Job, modules: Mapping[str, str]) -> str | None:
        """The first thing that is no longer as in the footprint. `modules` are as `Stack.closure_of` gives them."""
        return next(self._changes(footprint, job, modules), None)

    def _changes(self, footprint: Footprint, job: Job, modules: Mapping[str, str]) -> Iterator[str]:
        for anchor, folder in footprint.places.items():
            if folder != self.folders[anchor]:
                yield f"its outputs in the cache hold the path {folder}"
        now = self.variables(footprint, job)
        yield from (
            f"${name} changed"
            for name in sorted(now | footprint.variables)
            if now.get(name) != footprint.variables.get(name)
        )
        for name, place in footprint.programs.items():
            if self.place_of_program(name, job) != place:
                yield f"PATH leads to another {name}"
        for name, contents in footprint.modules.items():
            if not modules.get(name, "unknown") and self.module(name).contents != contents:
                yield f"the contents of module {name} changed"
        is_unbuilt = any(modules.values())  # then the build keys speak for the installs
        for anchor, files in footprint.files.items():
            for name, content in files.items() if not (is_unbuilt and anchor is Anchor.SOFTWARE) else ():
                if self.content(anchor, name) != content:
                    yield f"{_SHOWN[anchor]}{name} changed"
        if footprint.commit and footprint.commit != self.commit:
            yield "it reads git's history, and the commit changed"
        if footprint.host and footprint.host != self.host_of(job, modules):
            yield "a program on PATH or a module's file changed"

    @cached_property
    def commit(self) -> str:
        return git.described_head(self._digests.root)

    def name_of(self, path: str) -> tuple[Anchor, str]:
        """A path as another checkout or user would find it. It is quoted, as it may be in any encoding."""
        for anchor, folder in self.folders.items():
            if (folder or anchor is Anchor.ROOT) and path.startswith(f"{folder}/"):
                return anchor, quote(os.fsencode(path[len(folder) + 1 :]), safe="/+@=, ")
        raise ValueError(f"{path} is not absolute")

    def content(self, anchor: Anchor, name: str) -> str:
        return self._content(anchor, name) if anchor is Anchor.PROJECT else self._content_outside(anchor, name)

    def _content(self, anchor: Anchor, name: str) -> str:
        relative = os.fsdecode(unquote_to_bytes(name))
        if anchor is Anchor.PROJECT and not self.foreseen.get(relative, "link").startswith("link"):
            return self.foreseen[relative]
        try:
            status = os.stat(path := f"{self.folders[anchor]}/{relative}")
        except OSError:
            return ABSENT
        if stat.S_ISDIR(status.st_mode):
            return digest([entry for entry in names_in(path) if entry != "__pycache__"])
        if anchor is Anchor.PROJECT or status.st_size <= LARGEST_HASHED:
            with suppress(OSError):
                return self._digests.of(os.path.realpath(path))
        return f"{status.st_size} bytes at {status.st_mtime_ns}"

    def variables(self, footprint: Footprint, job: Job) -> dict[str, str]:
        """Those of the caller that the footprint names. The job's own are in its key."""
        names = (self._environment.keys() & footprint.named).union(self._of_families(footprint.families))
        return {
            name: digest((footprint.salt, self._portable(self._environment[name])))[:32]
            for name in names.difference(job.env)
        }

    def _names_in_families(self, families: tuple[str, ...]) -> list[str]:
        return list(of_families(families, self._environment))

    def _portable(self, value: str) -> str:
        for anchor in (Anchor.PROJECT, Anchor.HOME):
            if folder := self.folders[anchor]:
                value = value.replace(f"{folder}/", f"\0{anchor}/")
        return "\0" if value == self.folders[Anchor.PROJECT] else value

    def folders_on_path(self, job: Job) -> tuple[str, ...]:
        """Without those that the job's modules add."""
        return self.search_path(job.env.get("PATH", self._environment.get("PATH", os.defpath)))

    def _search_path(self, value: str) -> tuple[str, ...]:
        folders = (os.path.realpath(self._digests.root / folder) for folder in value.split(":"))
        return tuple(dict.fromkeys(folders))

    def place_of_program(self, name: str, job: Job) -> str:
        path = self.find_program(name, job)
        return ":".join(self.name_of(path)) if path else ""

    def find_program(self, name: str, job: Job) -> str | None:
        return next(filter(_is_program, self._paths_of(name, self.folders_on_path(job))), None)

    def _candidates(self, name: str, folders: Sequence[str]) -> list[str]:
        """A restore can put a program into the project."""
        paths = (os.path.join(folder, name) for folder in folders)
        return [path for path in paths if path.startswith(f"{self._digests.root}/") or _is_program(path)]

    def _module(self, name: str) -> ModuleState:
        return module_state(name, self._settings)

    def host_of(self, job: Job, modules: Mapping[str, str]) -> str:
        """All that a job can run by name. Of the modules that stoker built, the lists of files are hashed anyway."""
        present = (self.module(name) for name, planned_key in modules.items() if not planned_key)
        roots = tuple(module.unlisted_root for module in present if module.unlisted_root not in _SHARED_ROOTS)
        return self.host(self.folders_on_path(job), roots)

    def _host(self, folders: Sequence[str], roots: Sequence[str]) -> str:
        entries: list[os.DirEntry[str]] = []
        for folder in folders:
            with suppress(OSError):
                if folder != self.folders[Anchor.PROJECT]:
                    entries += sorted(os.scandir(folder), key=lambda entry: entry.name)
        for root in roots:
            with suppress(OSError):
                entries += sorted(
                    (entry for path, entry in walk(Path(root)) if "__pycache__" not in path), key=os.fspath
                )
        return digest([(entry.name, _identity(entry)) for entry in entries])


def _is_program(path: str) -> bool:
    return os.access(path, os.X_OK) and os.path.isfile(path)


def _identity(entry: os.DirEntry[str]) -> tuple[int, int, str] | None:
    """The programs of one package have one time, and often one size, so where a link leads counts too."""
    with suppress(OSError):
        if stat.S_ISREG((status := entry.stat()).st_mode):
            target = os.readlink(entry) if entry.is_symlink() else ""
            return status.st_size, status.st_mtime_ns, os.path.basename(target)
    return None


def _without_function_marks(name: str) -> str:
    """bash exports a function as a variable."""
    return re.sub(r"^BASH_FUNC_(.*)(?:%%|\(\))$", r"\1", name)
