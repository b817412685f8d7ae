"""Time the recipe reader, the index and search on the public collection: python benchmarks/recipes.py

Each figure is a whole process, start-up included, and the median of several runs. CPU time includes workers.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

STOKER = [sys.executable, "-m", "stoker"]
TENSORFLOW = "TensorFlow-2.18.1-foss-2024a-CUDA-12.6.0.eb"
LOAD = """
import os, sys
from pathlib import Path
from stoker.recipe.collection.index import RecipeIndex, default_collection
index = RecipeIndex([default_collection()], Path(os.environ["XDG_CACHE_HOME"], "stoker"))
assert all(index.find(module) for module in sys.argv[1:])
index.save()
"""


def run_once(command: list[str]) -> tuple[float, float, float]:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)[:200]}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(title: str, command: list[str], runs: int) -> None:
    wall, cpu, memory = map(statistics.median, zip(*(run_once(command) for _ in range(runs)), strict=True))
    print(f"{title:44} {wall:7.3f} s wall {cpu:7.3f} s CPU {memory:5.0f} MB in the largest process", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
        report("start Python", [sys.executable, "-c", "pass"], 9)
        report("read all recipes, nothing cached", [*STOKER, "show", "--all", "--json"], 1)
        plan = subprocess.check_output([*STOKER, "plan", TENSORFLOW, "--json", "--prefix", f"{scratch}/prefix"])
        modules = [step["module"] for step in json.loads(plan)["steps"]]
        report(f"load TensorFlow's {len(modules)} recipes, index warm", [sys.executable, "-c", LOAD, *modules], 9)
        report("first search, which makes the catalog", [*STOKER, "search", "tensorflow"], 1)
        report("search", [*STOKER, "search", "tensorflow"], 9)
        report("search for a misspelt name", [*STOKER, "search", "tensrflow"], 9)


if __name__ == "__main__":
    main()
