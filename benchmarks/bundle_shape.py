"""How near a large bundle comes to its critical path on 64 cores: a simulation of R-bundle-CRAN.

The list and its options are the public recipe's, and stoker's own code orders it. What each extension needs comes from
Debian's r-cran packages; one that Debian lacks borrows the needs of the last one before it. Durations are made up.
"""

import heapq
import io
import random
import re
import statistics
import subprocess
import tarfile
import tempfile
from pathlib import Path

from stoker.install.extension_queue import ExtensionQueue
from stoker.lifecycle.extension_needs import Precedence, orders_for
from stoker.recipe.collection.index import default_collection
from stoker.recipe.reading.reader import read_recipe
from stoker.testing.dry_build import DryBuild

RECIPE = "r/R-bundle-CRAN/R-bundle-CRAN-2025.11-foss-2025b.eb"
CORES = 64
SEEDS = 20


def needs_in_debian() -> dict[str, list[str]]:
    listing = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, text=True, check=True).stdout
    entries = re.findall(r"(?m)^Package: r-cran-(\S+)\n(?:.+\n)*?Depends: (.*)", listing)
    return {name: re.findall(r"r-cran-([\w.]+)", depends) for name, depends in entries}


def write_source(path: Path, name: str, needs: list[str]) -> None:
    text = f"Package: {name}\nImports: {', '.join(needs)}\n".encode()
    member = tarfile.TarInfo(f"{name}/DESCRIPTION")
    member.size = len(text)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(member, io.BytesIO(text))


def shape() -> tuple[list[list[int]], list[Precedence]]:
    """What each extension needs, by position, and the order that stoker makes of it."""
    build, known = DryBuild(read_recipe(default_collection() / RECIPE)).build, needs_in_debian()
    extensions, positions, graph, needs = build.package.extensions, {}, [], []
    with tempfile.TemporaryDirectory() as folder:
        for at, extension in enumerate(extensions):
            name = extension.name.lower()
            needs = known.get(name, needs)
            graph.append([positions[need] for need in needs if need in positions])
            positions[name] = at
            for source in extension.part.sources:
                build.context.files[source] = Path(folder, f"{at}.tar.gz")
                write_source(build.context.files[source], name, needs)
        print(f"{len(extensions)} extensions, of which Debian has {len(positions.keys() & known.keys())}\n")
        return graph, orders_for(extensions)


def simulate(queue: ExtensionQueue, seconds: list[float]) -> float:
    now, running = 0.0, []
    while queue.unfinished:
        if (at := queue.next_alone()) is not None:
            now += seconds[at]
            queue.finish(at)
        elif len(running) < CORES and (at := queue.next_ready()) is not None:
            queue.start(at)
            heapq.heappush(running, (now + seconds[at], at))
        else:
            now, at = heapq.heappop(running)
            queue.finish(at)
    return now


def main() -> None:
    graph, orders = shape()
    print("| estimates | time over the lower bound: median | worst | one at a time |\n| --- | --- | --- | --- |")
    for label, error in (("exact", 0.0), ("wrong by a factor of e, typically", 1.0)):
        ratios, serial = [], []
        for seed in range(SEEDS):
            chance = random.Random(seed)
            seconds = [3 + chance.lognormvariate(2, 1.2) for _ in graph]
            ends: list[float] = []
            for own, needs in zip(seconds, graph, strict=True):
                ends.append(own + max((ends[need] for need in needs), default=0))
            bound = max(*ends, sum(seconds) / CORES)
            estimates = [own * chance.lognormvariate(0, error) for own in seconds]
            ratios.append(simulate(ExtensionQueue(orders, estimates), seconds) / bound)
            serial.append(sum(seconds) / bound)
        print(f"| {label} | {statistics.median(ratios):.2f} | {max(ratios):.2f} | {statistics.median(serial):.0f} |")


if __name__ == "__main__":
    main()
