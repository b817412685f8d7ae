"""From the trace of a job to its footprint."""

import os
import re
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from stoker.ci.footprint.surroundings import Surroundings
from stoker.ci.footprint.variables import Mentions
from stoker.ci.model import Job
from stoker.ci.state.digests import ABSENT
from stoker.ci.state.footprint import Anchor, Footprint
from stoker.system.tracing.trace import Opened, Stamp, Trace, stamp_of

LARGEST_SEARCHED = 32 * 2**20
_SYMBOLS_WITHIN = 2**20  # a library names what it imports near its start
# Programs that have their work done by a process which is not theirs, and which no trace shows.
_DELEGATING = re.compile(
    r"srun|sbatch|salloc|qsub|bsub|ssh|docker|podman|bwrap|apptainer|singularity|bazel(isk)?|buck2?|sccache|distcc|icecc"
    r"|gradlew?|nix(-\w+)?|systemd-run"
)
# Programs that skip work when a tool's size and time are as before, so that no trace shows the tool.
_REMEMBERING = {"ccache", "stoker"}
# What decides no result: caches, version control, and what the system says of users, hosts and the time.
_NO_INPUT = re.compile(
    r"/(?:\.git|\.stoker(?!/prefix/)|\.hypothesis|\.ccache|\.\w+_cache)(?:/|$)"
    r"|/\.cache/(?:stoker|pip|s?ccache|go-build|fontconfig|matplotlib|mesa\w*|yarn|black|pylint|clangd|lmod)/"
    r"|/\.(?:gitconfig|netrc|\w+_history)$|/\.config/git/|/\.ssh/"
    r"|^/(?:run|var/(?:run|lock|log|cache|spool|lib/sss))/"
    r"|^/etc/(?:ld\.so\.cache|passwd|group|shadow|host\w*|resolv\.conf|nsswitch\.conf|machine-id|mtab|gitconfig|slurm/)"
)
_MADE_ON_DEMAND = re.compile(r"/(?:\.cache|__pycache__)/")
_GIT_HISTORY = re.compile(rb"/\.git/(?:refs/|packed-refs$|reftable/)")
_PYTHON_PACKAGES = re.compile(r".*?/(?:site|dist)-packages(?=/)")
_COMPILED_PYTHON = re.compile(r"/__pycache__/([^/.]+)\.[^/]*pyc$")
_OF_THE_DISTRIBUTION = (
    "/usr/bin/",
    "/usr/sbin/",
    "/usr/lib",
    "/usr/include/",
    "/usr/share/",
    "/bin/",
    "/sbin/",
    "/lib",
)


def delegates(trace: Trace) -> bool:
    names = (os.fsdecode(os.path.basename(path)) for path in trace.run if trace.read[path].stamp)
    return any(map(is_delegating, names))


def is_delegating(program: str) -> bool:
    return _DELEGATING.fullmatch(program) is not None


class FootprintTaker:
    def __init__(self, job: Job, trace: Trace, surroundings: Surroundings, caches: Iterable[str]) -> None:
        """`caches` are folders that hold nothing which decides a result."""
        self.job = job
        self.trace = trace
        self.surroundings = surroundings
        self._project = surroundings.folders[Anchor.PROJECT] + "/"
        self._caches = tuple(f"{folder}/" for folder in caches)
        self._mentions = Mentions()
        self._files: dict[Anchor, dict[str, str]] = {}
        self._earlier = Footprint()

    def changed_meanwhile(self) -> str | None:
        """A file that the job read, and that somebody else has changed since."""
        for path, opened in self._opened:
            if not opened.stamp or _stamp(path) == opened.stamp or self.trace.touched(opened.location):
                continue
            if path.startswith(self._project) and self.trace.is_complete:
                return path.removeprefix(self._project)
            if not path.startswith(self._project) and os.path.lexists(path):  # or else it was a temporary one
                return path
        return None

    def files_left(self) -> Iterator[str]:
        """What it wrote, less logs and caches. A hit does not bring these back, so it holds only while they stay."""
        for place in map(os.fsdecode, self.trace.written - self.trace.appended):
            below = (os.path.join(folder, name) for folder, _, names in os.walk(place) for name in names)
            for path in (place.rstrip("/"), *(below if place.endswith("/") else ())):
                if os.path.isfile(path) and not _MADE_ON_DEMAND.search(path.removeprefix(self._project[:-1])):
                    yield path

    def include(self, earlier: Footprint) -> None:
        """For a job that built on its outputs of then."""
        self._earlier = earlier
        for anchor, files in earlier.files.items():
            self._files[anchor] = {name: self.surroundings.content(anchor, name) for name in files}

    def take(self, salt: str, modules: Mapping[str, str], in_key: Container[str], unread: Iterable[str]) -> Footprint:
        """`in_key` are the project's files that need not be told again. The `unread` count as if they were read."""
        self._mentions.add_script("\n".join((self.job.run, *self.job.env.values())))
        for name in modules:
            self._mentions.add_file(name, os.fsencode(self.surroundings.module(name).code), of_project=False)
        run = self._programs_run()
        read = [path for path, opened in self._opened if self._is_as_opened(path, opened)]
        for folder in {found[0] for found in map(_PYTHON_PACKAGES.match, read) if found}:
            self._add_file(folder, in_key)  # a new package can be a plug-in, or end the skipping of tests
        for folder in self._listed_outside():
            self._add_file(folder, in_key)
        for path in filter(os.path.isfile, run.union(read)):
            self._search(path, is_run=path in run)
            self._add_file(path, in_key)
        for path in filter(self._may_decide, unread):
            self._add_file(path, in_key)
        for path, opened in self._opened:
            if self._was_missed(path, opened):
                self._add_file(path, in_key, ABSENT)
        is_watched = self._shows_all_tools and not self._earlier.host
        footprint = Footprint(
            files=self._files,
            programs={name: self.surroundings.place_of_program(name, self.job) for name in self._looked_up(run)},
            named=tuple(sorted({*self._mentions.named, *self._earlier.named})),
            families=tuple(sorted({*self._mentions.families, *self._earlier.families})),
            salt=salt,
            modules={name: self.surroundings.module(name).contents for name in modules},
            commit=self.surroundings.commit if any(map(_GIT_HISTORY.search, self.trace.read)) else "",
            host="" if is_watched else self.surroundings.host_of(self.job, modules),
        )
        return replace(footprint, variables=self.surroundings.variables(footprint, self.job))

    @cached_property
    def _names_run(self) -> set[str]:
        return {
            os.fsdecode(os.path.basename(os.path.realpath(path))) for path in self.trace.run if os.path.isfile(path)
        }

    @property
    def _shows_all_tools(self) -> bool:
        return self.trace.is_complete and _REMEMBERING.isdisjoint(self._names_run)

    def _listed_outside(self) -> Iterator[str]:
        """As by a glob, or a search for plug-ins. In the project, `inputs` say which files count."""
        written = {os.fsdecode(os.path.dirname(path.rstrip(b"/"))) for path in self.trace.written}
        busy = (self._project, self.surroundings.folders[Anchor.HOME] + "/", tempfile.gettempdir() + "/", "/tmp/")
        for folder in {os.path.realpath(os.fsdecode(path)) for path in self.trace.listed} - written:
            inside = folder.rstrip("/") + "/"
            if inside.startswith((self._project, *_OF_THE_DISTRIBUTION)) or any(
                each.startswith(inside) for each in busy
            ):
                continue
            if os.path.isdir(folder) and self._may_decide(inside) and not self.trace.touched(os.fsencode(folder)):
                yield folder

    def _programs_run(self) -> set[str]:
        run = set(map(os.fsdecode, self.trace.run))
        if not self.trace.is_complete or "stoker" in self._names_run:
            self._mentions.add_all()
        if not self._shows_all_tools:
            run.update(self._paths_in_words())
        return run.union(*map(_interpreters, run))

    def _looked_up(self, run: Iterable[str]) -> list[str]:
        """The names that the job may have looked for on PATH."""
        folders = self.surroundings.folders_on_path(self.job)
        names = set()
        for folder, name in map(os.path.split, run):
            if (folder := os.path.realpath(folder)) in folders:
                path = os.path.join(folder, name)
                is_shadowed = os.path.isfile(path) and self.surroundings.find_program(name, self.job) != path
                if not is_shadowed:  # or else it was run by its path
                    names.add(name)
        return sorted(names.union(self._mentions.programs, self._earlier.programs))

    @cached_property
    def _opened(self) -> list[tuple[str, Opened]]:
        files = []
        for asked, opened in self.trace.read.items():
            path, location = os.fsdecode(asked), os.fsdecode(opened.location)
            if location.startswith(f"{self._project}.stoker/job-"):  # stoker's own, and gone by now
                continue
            if location.startswith(self._project):
                path = location
            if _COMPILED_PYTHON.search(path):  # Python reads the source only if that is newer
                path = _COMPILED_PYTHON.sub(r"/\1.py", path)
                opened = Opened(os.fsencode(path), _stamp(path))
            if asked in self.trace.run or self._may_decide(path):
                files.append((path, opened))
        return files

    def _may_decide(self, path: str) -> bool:
        inner = path.removeprefix(self._project)
        return not (path.startswith(self._caches) or _NO_INPUT.search(path if inner == path else f"./{inner}"))

    def _is_as_opened(self, path: str, opened: Opened) -> bool:
        """What the job itself has changed is a result, or a tally of its own."""
        return opened.stamp is not None and _stamp(path) == opened.stamp

    def _was_missed(self, path: str, opened: Opened) -> bool:
        """Whether a new file here would matter. A compiler's searches of the system and the modules are too many."""
        if opened.stamp or self.trace.touched(opened.location):
            return False
        anchor = self.surroundings.name_of(path)[0]
        if anchor is Anchor.PROJECT:
            return self.trace.is_complete or not os.path.lexists(path)
        if anchor is Anchor.SOFTWARE or path.startswith(_OF_THE_DISTRIBUTION) or os.fsencode(path) in self.trace.run:
            return False
        return os.path.isdir(os.path.dirname(path))

    def _paths_in_words(self) -> Iterator[str]:
        """For want of a trace: the files that the script, or a variable that it names, gives by their paths."""
        values = [self.job.env.get(name, os.environ.get(name, "")) for name in (*self._mentions.named, *self.job.env)]
        for word in re.findall(r"(?<![\w./$}>])(?<!> )(?:\.\.)?/[\w./+@-]+", " ".join((self.job.run, *values))):
            if os.path.isfile(path := os.path.abspath(os.path.join(self._project, word))) and self._may_decide(path):
                yield path

    def _add_file(self, path: str, in_key: Container[str], content: str = "") -> None:
        if path.removeprefix(self._project) not in in_key:
            anchor, name = self.surroundings.name_of(path)
            self._files.setdefault(anchor, {})[name] = content or self.surroundings.content(anchor, name)

    def _search(self, path: str, *, is_run: bool) -> None:
        of_project = self.surroundings.name_of(path)[0] is Anchor.PROJECT and "/site-packages/" not in path
        if is_run:
            for name in {os.path.basename(path), os.path.basename(os.path.realpath(path))}:
                self._mentions.add_program(name)
        if path.startswith("/usr/include/"):
            return
        with suppress(OSError), open(path, "rb") as file:
            start = file.read(4096)
            is_added = not os.path.realpath(path).startswith(_OF_THE_DISTRIBUTION)
            if is_added and start.startswith(b"\x7fELF"):
                start += file.read(_SYMBOLS_WITHIN)
            if b"\0" not in start or of_project or (is_added and (is_run or b"getenv" in start)):
                self._mentions.add_file(path, start + file.read(LARGEST_SEARCHED), of_project=of_project)


def _stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def _interpreters(program: str) -> list[str]:
    """The kernel opens the one that a script's first line names."""
    with suppress(OSError), open(program, "rb") as file:
        if named := re.match(rb"#!\s*(/\S+)", file.read(256)):
            return [os.fsdecode(named[1])]
    return []
