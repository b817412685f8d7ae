"""Time stoker and EasyBuild on the same work, in one run. Use an idle machine.

    python benchmarks/side_by_side.py --eb eb --stack LIST --sources DIR --recipes DIR --filter-deps A,B

LIST names a recipe on each line. Without it, the rows that build are left out.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from stoker.recipe.collection.index import default_collection
from stoker.system.machine import usable_cores

TENSORFLOW = "TensorFlow-2.18.1-foss-2024a-CUDA-12.6.0.eb"
STOKER = [str(Path(sys.executable).with_name("stoker"))]
REPEATS = 21


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


class Row(NamedTuple):
    work: str
    easybuild: Timing
    stoker: Timing


def timed(command: Sequence[object], failing_at: Path | None = None) -> Timing:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        output.seek(max(output.seek(0, os.SEEK_END) - 3000, 0))
        said = output.read().decode(errors="replace")
    if bool(status) != bool(failing_at) or (failing_at and str(failing_at) not in said):
        sys.exit(f"{shlex.join(map(str, command))} did not end as it should:\n{said}")
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def warm(*commands: Sequence[object]) -> list[Timing]:
    """Medians, after a round that fills the caches. The commands take turns, so that noise falls on all alike."""
    rounds = [list(map(timed, commands)) for _ in range(1 + REPEATS)][1:]
    return [Timing(*map(statistics.median, zip(*timings, strict=True))) for timings in zip(*rounds, strict=True)]


class Contest:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.recipes = [*options.recipes, default_collection()]
        os.environ["XDG_CACHE_HOME"] = str(folder / "index")

    def eb(self, *words: object, recipes: Sequence[Path] = (), filtered: str = "") -> list[object]:
        paths = ":".join(map(str, recipes or [default_collection()]))
        common = [f"--prefix={self.folder}/eb", f"--robot-paths={paths}", f"--filter-deps={filtered or 'nothing'}"]
        return [*shlex.split(self.options.eb), *common, *words]

    def reading(self) -> Iterator[Row]:
        """`eb` has no command that only reads. It first reads all it is given, so a broken last recipe stops it."""
        self.folder.mkdir(exist_ok=True)
        last = self.folder / "last.eb"
        last.write_text("name =\n")
        theirs = timed(self.eb("--ignore-osdeps", "--dry-run", default_collection(), last), failing_at=last)
        yield Row("read all recipes, nothing cached", theirs, timed([*STOKER, "show", "--all", "--json"]))

    def looking(self) -> Iterator[Row]:
        plan = [*STOKER, "plan", "--prefix", self.folder / "empty", TENSORFLOW]
        yield Row("plan TensorFlow, index warm", *warm(self.eb("--robot", "--dry-run-short", TENSORFLOW), plan))
        yield Row("search by name", *warm(self.eb("--search-short", "TensorFlow"), [*STOKER, "search", "TensorFlow"]))

    def building(self) -> Iterator[Row]:
        options, cores = self.options, usable_cores()
        names = options.stack.read_text().split()
        words = ("--robot", "--rpath", f"--parallel={cores}", f"--sourcepath={options.sources}", *names)
        eb = self.eb(*words, recipes=self.recipes, filtered=options.filter_deps)

        def stoker(prefix: str, *more: object) -> list[object]:
            places = [word for folder in self.recipes for word in ("--recipes", folder)]
            places += ["--prefix", self.folder / prefix, "--sources", options.sources]
            return [*STOKER, "build", "--offline", *places, "--filter-deps", options.filter_deps, *more, *names]

        built_by_eb = timed(eb)
        yield Row("build the stack", built_by_eb, timed(stoker("first")))
        yield Row("the stack when all is installed", *warm(eb, stoker("first")))
        cache = ("--cache", self.folder / "cache")
        timed([*STOKER, "cache", "push", "--prefix", self.folder / "first", *cache])
        for length, prefix in (("equal", "other"), ("greater", "a-much-longer-prefix")):
            yield Row(f"restore it to a path of {length} length", built_by_eb, timed(stoker(prefix, *cache)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--eb", default="eb", help="the command that runs EasyBuild")
    parser.add_argument("--stack", type=Path, metavar="LIST")
    parser.add_argument("--sources", type=Path, default=Path("sources"), metavar="DIR")
    parser.add_argument(
        "--recipes", type=Path, action="append", default=[], metavar="DIR", help="before the public ones"
    )
    parser.add_argument("--filter-deps", default="", metavar="A,B")
    parser.add_argument("--only", choices=("reading", "looking", "building"), action="append")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder, and keep it")
    options = parser.parse_args()
    folder = options.keep or Path(tempfile.mkdtemp(prefix="bench-"))
    contest, cores = Contest(options, folder.absolute()), usable_cores()
    parts: list[Callable[[], Iterator[Row]]] = [
        contest.reading,
        contest.looking,
        *[contest.building] * bool(options.stack),
    ]
    print("| work | EasyBuild | stoker | ratio | stoker's CPU time | cores busy | largest process |")
    print("| --- " * 7 + "|")
    try:
        for work, theirs, ours in (
            row for part in parts if part.__name__ in (options.only or part.__name__) for row in part()
        ):
            times = f"{theirs.wall:.3g} s | {ours.wall:.3g} s | {theirs.wall / ours.wall:.1f} | {ours.cpu:.3g} s"
            print(f"| {work} | {times} | {ours.cpu / ours.wall / cores:.0%} | {ours.megabytes:.0f} MB |", flush=True)
    finally:
        if not options.keep:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
