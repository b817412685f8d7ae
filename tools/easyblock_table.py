"""Make src/stoker/recipe/easyblocks.tsv from what an installed `eb` prints. Run it for each EasyBuild release.

    python tools/easyblock_table.py FOLDER > src/stoker/recipe/easyblocks.tsv

FOLDER keeps the output of each `eb` call (about five minutes in all), so that a second run is quick.
"""

import re
import subprocess
import sys
from pathlib import Path

from stoker.recipe.parameters import COMMON

TREE_ROW = re.compile(r"^([| -]*)(\w+) \(", re.MULTILINE)
PARAMETER_ROW = re.compile(r"^(\w+)\* .*?\[default: (.*?)\](?: \{alternative: \w+\})?$", re.MULTILINE | re.DOTALL)


def output_of(kept: Path, *options: str) -> str:
    if not kept.exists():
        kept.write_text(subprocess.run(["eb", *options], capture_output=True, text=True, check=True).stdout)
    return kept.read_text()


def bases_in(tree: str) -> dict[str, list[str]]:
    bases: dict[str, list[str]] = {}
    above: list[str] = []
    for indent, name in TREE_ROW.findall(tree):
        above[len(indent) // 4 :] = [name]
        known = bases.setdefault(name, [])
        known += [base for base in above[-2:-1] if base not in known]
    return bases


def kind_of(default: str) -> str:
    if default in ("True", "False"):
        return ":flag"
    return ":number" if default.isdigit() else {'"': ":text", "[": ":list", "{": ":dict"}.get(default[0], "")


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    bases = bases_in(output_of(folder / "tree", "--list-easyblocks=detailed"))
    parameters = {}
    for name in bases:
        listing = output_of(folder / f"{name}.txt", "-a", "-e", name) if bases[name] else ""
        parameters[name] = {key + kind_of(value) for key, value in PARAMETER_ROW.findall(listing) if key not in COMMON}
        if ("tests", "True") in PARAMETER_ROW.findall(listing):  # NWChem's can be a flag too
            parameters[name].add("tests:list")
    print("# easyblock, its bases, and the parameters that it adds to theirs. Made by tools/easyblock_table.py.")
    for name in sorted(bases):
        own = parameters[name].difference(*(parameters[base] for base in bases[name]))
        print(name, " ".join(bases[name]), " ".join(sorted(own)), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
