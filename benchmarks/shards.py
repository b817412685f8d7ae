"""How evenly four shards share a real test suite: by names alone, and by recorded times.

    python benchmarks/shards.py "python -m pytest -q --pyargs networkx.algorithms.flow"

The command starts in an empty folder. The shards run one after the other, as if each had a machine of its own.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

USED = re.compile(r"(\d+)m([\d.]+)s")  # by bash's `times`


def run_shards(folder: Path) -> list[tuple[int, float, float]]:
    """Each one's tests, seconds on the clock, and seconds of CPU."""
    command = [sys.executable, "-m", "stoker", "ci", "run", "--json", "--jobs=1", f"--cache={folder}/.stoker/cache"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    rows = []
    for index, job in enumerate(sorted(json.loads(done.stdout)["jobs"], key=lambda job: job["name"]), 1):
        used = USED.findall((folder / f".stoker/used-{index}").read_text())
        cpu = sum(60 * int(minutes) + float(seconds) for minutes, seconds in used)
        rows.append((sum(job["tests"]["counts"].values()), job["seconds"], cpu))
    return rows


def spread(values: tuple[float, ...]) -> str:
    """By how much the slowest is behind the fastest."""
    return f"{', '.join(f'{value:.1f}' for value in values)} | {max(values) / min(values) - 1:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        script = json.dumps([arguments.command, "times > .stoker/used-$MATRIX_SHARD"])
        Path(name, "stoker.toml").write_text(f"[jobs.test]\nrun = {script}\nshards = 4\ncache = false\n")
        print("| earlier runs | tests | seconds | spread | seconds of CPU | spread |\n" + "| --- " * 6 + "|")
        for earlier in range(arguments.runs):
            tests, clock, cpu = zip(*run_shards(Path(name)), strict=True)
            print(f"| {earlier} | {', '.join(map(str, tests))} | {spread(clock)} | {spread(cpu)} |", flush=True)


if __name__ == "__main__":
    main()
