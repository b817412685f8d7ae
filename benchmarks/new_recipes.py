"""How many of the recipes that `stoker new` writes build unedited.

usage: python benchmarks/new_recipes.py --work DIR --toolchain NAME,VERSION [--only SOURCE...] [-- STOKER_OPTIONS...]

The options after `--` say where the toolchain and Python come from, with --upstream or --use-host. The archives are the
upstream ones in Debian 12's source packages. Each recipe is built once more by `stoker build`, and that is what counts.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# These lists were fixed before any of them was tried. Tune on other packages, with --only.
FROM_PYPI = (
    "arrow bitarray blessed cachetools cerberus colorlog dill emoji et-xmlfile fasteners humanize inflection isodate "
    "jmespath jsonpointer loguru markdown-it-py multidict munch natsort parse prettytable pyfaidx python-slugify "
    "ruamel.yaml schema termcolor texttable ujson xmltodict"
)
FROM_DEBIAN = {
    "Autotools": "bc ed libsigsegv pv libb2",
    "CMake": "cjson libdivsufsort tinyxml2 utf8proc",
    "Meson": "tllist fribidi",
    "make": "sl dos2unix figlet",
    "Perl": "libtext-glob-perl libclone-perl libtry-tiny-perl",
    "R": "r-cran-bitops r-cran-r6",
    "Cargo": "rust-cfg-if",
}
SOURCES = [
    *(f"pypi:{name}" for name in FROM_PYPI.split()),
    *(f"debian:{name}" for names in FROM_DEBIAN.values() for name in names.split()),
]
ARCHIVE = os.environ.get("DEBIAN_ARCHIVE", "http://deb.debian.org/debian")


def upstream_archive(package: str, work: Path) -> Path:
    """With source lists of its own, so that the host's stay as they are."""
    state, folder = work / "apt", work / "archives" / package
    places = {"Etc::SourceList": state / "list", "Etc::SourceParts": os.devnull, "State::Lists": state / "lists"}
    apt = ["apt-get", "-qq", f"-oDir::Cache={state}", *(f"-oDir::{key}={place}" for key, place in places.items())]
    if not (state / "list").exists():
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "list").write_text(f"deb-src {ARCHIVE} bookworm main\n")
        subprocess.run([*apt, "update"], check=True)
    if not (archives := list(folder.glob("*.orig.tar.*[!c]"))):
        folder.mkdir(parents=True, exist_ok=True)
        command = [*apt, "source", "--download-only", "--tar-only", package]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        archives = list(folder.glob("*.orig.tar.*[!c]"))
    return archives[0]


def failure_of(source: str, work: Path, toolchain: str, options: list[str]) -> str:
    """Empty if the recipe builds. What the trials built for it to stand on is used again."""
    kind, _, name = source.partition(":")
    output, trials = work / "recipes" / name, work / threading.current_thread().name
    given = [source] if kind == "pypi" else [upstream_archive(name, work), "--offline"]
    output.mkdir(parents=True, exist_ok=True)

    def stoker(*words: object) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "stoker", *map(str, words), "--prefix", f"{trials}-prefix", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        (output / f"{words[0]}.log").write_text(done.stderr + done.stdout)
        return done

    new = stoker("new", *given, "--toolchain", toolchain, "-o", output, "--trial-prefix", trials, "--force", "--json")
    if not new.stdout:
        return "no recipe: " + " ".join(new.stderr.split())[-200:]
    written = json.loads(new.stdout)
    if written["built"] is False:
        return "; ".join(written["notes"])
    places = ("--upstream", trials, "--sources", trials / "sources")
    built = stoker("build", written["file"], *given[1:], *places, "--rebuild")
    return f"it does not build: see {output}/build.log" if built.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True, help="for archives, recipes, logs and installs")
    parser.add_argument("--toolchain", required=True)
    parser.add_argument("--only", nargs="+", default=SOURCES, metavar="SOURCE", help="pypi:NAME or debian:NAME")
    parser.add_argument("--workers", type=int, default=1, help="how many packages are tried at once")
    parser.add_argument("options", nargs="*", help="for stoker")
    given = parser.parse_args()
    work = given.work.absolute()
    for source in given.only:
        if source.startswith("debian:"):
            upstream_archive(source.removeprefix("debian:"), work)

    def builds(source: str) -> bool:
        start = time.monotonic()
        failure = failure_of(source, work, given.toolchain, given.options)
        print(f"{source:28} {time.monotonic() - start:4.0f} s  {failure or 'builds'}", flush=True)
        return not failure

    with ThreadPoolExecutor(given.workers, "trials") as pool:
        results = dict(zip(given.only, pool.map(builds, given.only), strict=True))
    for kind in ("pypi", "debian"):
        built = [result for source, result in results.items() if source.startswith(kind)]
        print(f"{kind}: {sum(built)} of {len(built)} build unedited")


if __name__ == "__main__":
    main()
