"""Break the public recipes of real packages in seeded ways, and count how many `stoker fix` mends.

usage: python benchmarks/fixing.py WORK --recipes DIR... --sources DIR... [--filter-deps A,B] [--set-aside]

A third of the packages run only with --set-aside: don't tune on those.
A stand-in for Python must have flit_core, sortedcontainers and wcwidth, as the public recipe does.
Everything is built offline, at -O0, on one base prefix that holds the dependencies and the unbroken packages.
WORK keeps each result, and a second run skips what is finished. WORK/logs/tuning and WORK/logs/set-aside have the
first failed log of each case, with its causes in truth.jsonl; `stoker explain` is measured on them. A claim is false
if the mended install lacks a file that the unbroken one has, or if a sanity path was moved to another place than the
unbroken recipe's. With --rebuild it is also false if `stoker build` can't build the mended recipe in an empty prefix
on that base.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import msgspec
from fixing_breakages import Breakage, breakages, together
from fixing_labels import explaining_report, label

from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import read_recipe
from stoker.recipe.templates import expand_text

TUNING = """PLY-3.11 py-cpuinfo-9.0.0 QuickTree-2.5-GCC uthash-2.3.0-system giflib-5.2.1 jbigkit-2.1 SVG-2.87-GCC
lit-18.1.2 flatbuffers-python-23.1.4 Markdown-3.6 bzip2-1.0.8 seqtk-1.4-GCC UnZip-6.0 Zip-3.0
utf8proc-2.8.0 hiredis-1.2.0 Zopfli-1.0.3"""
SET_ASIDE = """build-0.10.0 dill-0.3.7 intervaltree-python-3.1.0 prompt-toolkit-3.0.36 Autoconf-2.71 gflags-2.2.2
double-conversion-3.2.1 libsigsegv-2.14 libtecla-1.6.3 Brotli-1.0.9"""
SINGLE_FAULTS = 3  # for each package, and then two of them at once


def recipe_files(packages: str) -> list[str]:
    """The toolchain is GCCcore 12.2.0, unless the name ends in another."""
    named = (name if name.endswith(("-GCC", "-system")) else f"{name}-GCCcore" for name in packages.split())
    return [f"{name}-12.2.0".removesuffix("-system-12.2.0") + ".eb" for name in named]


def files_in(root: Path) -> set[str]:
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {str(path) for path in paths if path.parts[0] != "easybuild" and path.suffix != ".pyc"}


def paths_checked(recipe: Recipe) -> set[str]:
    paths = recipe.package.parameters.get("sanity_check_paths") or {}
    written = (str(entry) for entries in paths.values() for entry in entries)
    return {expand_text(entry, recipe.package.templates).replace("lib64/", "lib/") for entry in written}


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.work = options, options.work.absolute()
        self.base, self.trial = self.work / "base", self.work / "trial"
        self.paths = {path.name: path for root in reversed(options.recipes) for path in root.rglob("*.eb")}
        self.logs = self.work / "logs" / ("set-aside" if options.set_aside else "tuning")
        for folder in (self.work / "results", self.logs):
            folder.mkdir(parents=True, exist_ok=True)

    def stoker(self, *words: object, prefix: Path) -> subprocess.CompletedProcess[str]:
        options = self.options
        places = [f"--{name}={folder}" for name in ("recipes", "sources") for folder in getattr(options, name)]
        places += [f"--prefix={prefix}", f"--ccache-dir={self.work / 'ccache'}"]
        places += [f"--upstream={self.base}"] * (prefix != self.base)
        fast = ["--offline", "--use-ccache", "--default-opt-level=noopt", f"--filter-deps={options.filter_deps}"]
        command = [sys.executable, "-m", "stoker", *map(str, words), *places, *fast]
        index = {"PIP_FIND_LINKS": " ".join(map(str, options.sources))}  # offline, the sources stand in for PyPI
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | index)

    def run_package(self, file: str) -> None:
        path = self.paths[file]
        recipe, harmful = read_recipe(path), []
        is_built = (self.base / "software" / recipe.module / "easybuild").exists()
        if not is_built and (done := self.stoker("build", path, prefix=self.base)).returncode:
            print(f"{file} does not build unbroken:\n{(done.stdout + done.stderr)[-1500:]}", flush=True)
            return
        for breakage in breakages(recipe, self.options.filter_deps.split(","), self.options.seed):
            if len(harmful) < SINGLE_FAULTS and self.run_case(recipe, breakage) != "harmless":
                harmful.append(breakage)
        pairs = [(one, other) for one in harmful for other in harmful if one.subject < other.subject]
        for pair in pairs[:1]:
            self.run_case(recipe, together(*pair))

    def run_case(self, recipe: Recipe, breakage: Breakage) -> str:
        case = f"{recipe.name}-{breakage.way}-{hashlib.sha256(breakage.subject.encode()).hexdigest()[:4]}"
        record = self.work / "results" / f"{case}.json"
        if record.exists() and (old := json.loads(record.read_text())["result"]) not in self.options.again:
            return old
        folder, file = self.work / "cases" / case, Path(recipe.path).name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for part in recipe.parts:
            for patch in part.patches:
                shutil.copy(Path(recipe.path).parent / patch.file.filename, folder)
        (folder / file).write_text(breakage.change(Path(recipe.path).read_text(), recipe))
        shutil.rmtree(self.trial, ignore_errors=True)
        started = sum(os.times()[2:4])
        words = ("--json", "--output", folder / "mended", "--trial-prefix", self.trial)
        done = self.stoker("fix", folder / file, *words, prefix=self.base)
        seconds, answer = sum(os.times()[2:4]) - started, json.loads(done.stdout or "{}")
        (folder / "progress.txt").write_text(done.stderr)
        if (first := self.trial / "tries" / "0.log").exists():
            shutil.copy(first, self.logs / f"{case}.log")
        doubt = ""
        if done.returncode == 0 and answer["diff"]:
            doubt = self.doubt(recipe, folder / file, folder / "mended" / file)
        result = "failed" if done.returncode else "harmless" if not answer["diff"] else "false" if doubt else "mended"
        facts = {"case": case, "package": file, "set_aside": self.options.set_aside, "breakage": breakage.way}
        labels = [label(each, recipe, self.base / "software") for each in breakage.parts or (breakage,)]
        facts |= {"causes": msgspec.to_builtins(labels), "result": result, "doubt": doubt}
        record.write_text(json.dumps(facts | {"cpu_seconds": round(seconds, 1), "answer": answer}, indent=1))
        print(f"{result:9}{case:48}{seconds:5.1f} s {len(answer.get('tries', ()))} tries {doubt}", flush=True)
        self.write_truth()
        return result

    def doubt(self, unbroken: Recipe, broken: Path, mended: Path) -> str:
        """Why the claim is false, if it is."""
        if self.options.rebuild:
            shutil.rmtree(self.trial)
            if (done := self.stoker("build", mended, "--rebuild", prefix=self.trial)).returncode:
                return f"it does not build: {(done.stdout + done.stderr)[-300:]}"
        old, new = (files_in(prefix / "software" / unbroken.module) for prefix in (self.base, self.trial))
        if old - new:
            return f"it lacks {', '.join(sorted(old - new)[:3])}"
        unchecked = paths_checked(unbroken) - paths_checked(read_recipe(mended))
        return f"it no longer checks {min(unchecked)}" if unchecked and paths_checked(read_recipe(broken)) else ""

    def results(self) -> list[dict]:
        found = [json.loads(file.read_text()) for file in sorted(self.work.glob("results/*.json"))]
        return [each for each in found if each["result"] != "harmless"]

    def write_truth(self) -> None:
        rows = [{"log": f"{each['case']}.log", "causes": each["causes"]} for each in self.results()]
        lines = [json.dumps(row) + "\n" for row in rows if (self.logs / row["log"]).exists()]
        (self.logs / "truth.jsonl").write_text("".join(lines))

    def report(self) -> None:
        for title, aside in (("tuned on", False), ("set aside", True)):
            if cases := [each for each in self.results() if each["set_aside"] == aside]:
                counts, packages = Counter(each["result"] for each in cases), {each["package"] for each in cases}
                print(
                    f"{title}: {counts['mended']} of {len(cases)} mended ({counts['mended'] / len(cases):.0%}),",
                    f"{counts['false']} false claims, {len(packages)} packages,",
                    f"{sum(each['cpu_seconds'] for each in cases):.0f} s of CPU",
                )
                for way in sorted({each["breakage"] for each in cases}):
                    results = [each["result"] for each in cases if each["breakage"] == way]
                    print(f"  {way:24}{results.count('mended')} of {len(results)}")
                print(explaining_report(self.work / "logs" / ("set-aside" if aside else "tuning")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--recipes", type=Path, nargs="+", required=True)
    parser.add_argument("--sources", type=Path, nargs="+", required=True)
    parser.add_argument("--filter-deps", default="")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set-aside", action="store_true", help="run the packages that are set aside, and no others")
    parser.add_argument("--only", nargs="+", default=[""], help="packages whose file names start with these")
    parser.add_argument("--rebuild", action="store_true", help="build each mended recipe once more")
    parser.add_argument("--again", nargs="+", default=[], choices=("failed", "false", "mended"), help="run these again")
    bench = Bench(options := parser.parse_args())
    files = recipe_files(SET_ASIDE if options.set_aside else TUNING)
    for file in (file for start in options.only for file in files if file.startswith(start)):
        bench.run_package(file)
    bench.report()


if __name__ == "__main__":
    main()
