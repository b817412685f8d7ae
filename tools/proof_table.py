"""Make docs/proof.md from the results of the twin builds.

python tools/proof_table.py > docs/proof.md
"""

import json
import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import stoker.builders

ROOT = Path(__file__).resolve().parents[1]
LEVELS = {
    "built": "Both tools built real sources, the installs and modules were compared, and stoker's was used.",
    "built alone": "stoker built real sources, which passed their sanity check; see [the real stack](real-stack.md).",
    "configured": "Both tools configured real sources, and the configurations were compared.",
    "imitated": "Both tools ran on one imitation, and their commands, files and modules were compared.",
    "miniature": "stoker ran on a small project or an imitation in the tests.",
    "dry run": "Only its dry run is tested.",
}
HEAD = """# How far each builder is proved

`tools/proof_table.py` writes this page from the results of the [twin builds](twins.md). Every builder has a snapshot of
its dry run. Most real builds are cut down and not optimised, and their dependencies come from the host. An imitation
shows that a builder does what EasyBuild's does, not that the real package builds.

| level | builders whose best proof it is | meaning |
| --- | --- | --- |"""


def plain(name: str) -> str:
    spelled = re.sub(r"_(minus|period|space|colon|slash|underscore)_", "", name.removeprefix("EB_"))
    return re.sub(r"[^a-z0-9]", "", spelled.lower())


def evidence() -> tuple[dict[str, dict[str, list[str]]], dict[str, str]]:
    """What was run for each builder at each level, and each builder's name as recipes write it."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    table = (ROOT / "src/stoker/recipe/easyblocks.tsv").read_text()
    names = {plain(name): name for name in re.findall(r"(?m)^\w+", table)}
    for file in sorted((ROOT / "real-stack/twins").glob("*.json")):
        for result in json.loads(file.read_text()).values():
            for builder in result["builders"]:
                about = f" ({result['about']})" if result["about"] else ""
                found[plain(builder)][result["level"]].append(result["module"] + about)
    for proof in tomllib.loads((ROOT / "real-stack/twin/other-proof.toml").read_text())["proof"]:
        for builder in proof["builders"]:
            found[plain(builder)][proof["level"]].append(proof["about"])
    return found, names


def page() -> str:
    found, names = evidence()
    folder = Path(stoker.builders.__path__[0])
    files = [file for kind in ("generic", "packages") for file in (folder / kind).glob("[a-z]*.py")]
    counts: Counter[str] = Counter()
    rows = []
    for builder in sorted(filter(names.__contains__, {plain(file.stem) for file in files})):
        best, *others = [level for level in LEVELS if level in found[builder]] or ["dry run"]
        counts[best] += 1
        runs = list(dict.fromkeys(filter(None, found[builder][best])))
        shown = "; ".join(runs[:3]) + (f"; {len(runs) - 3} more" if runs[3:] else "")
        rows.append(f"| `{names[builder]}` | {best} | {shown} | {', '.join(others)} |")
    levels = [f"| {level} | {counts[level]} | {meaning} |" for level, meaning in LEVELS.items()]
    return "\n".join([HEAD, *levels, "", "| easyblock | level | on what | also |", "| --- | --- | --- | --- |", *rows])


if __name__ == "__main__":
    print(page())
