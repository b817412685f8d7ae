"""The true cause of each broken build, which follows from how it was broken, and how often `stoker explain` names it.

usage: python benchmarks/fixing_labels.py WORK/logs/tuning [--wrong]

A log shows the file that is missing, and not the package that has it. So a cause has several right subjects: for a
dependency, its name and those of the files that it installs. Of two faults at once, either is right.
"""

import re
import sys
from pathlib import Path

import msgspec
from fixing_breakages import Breakage

from stoker.diagnose.explain import explain_log
from stoker.diagnose.model import Finding
from stoker.recipe.model import Recipe

# The kind of failure that follows from the lack of each, in the words of `stoker explain`.
KINDS = {
    r"-fcommon|-std=|-fpermissive|-fallow": "toolchain-too-new",
    r"(?i)\bf?pic\b": "missing-pic",
    r"(?i)shared|static|prefix=": "install-layout",
}


class Cause(msgspec.Struct):
    way: str
    kinds: list[str]  # empty: no kind follows from the breakage, as for the wrong builder
    subjects: list[str]  # empty: no subject does


class Truth(msgspec.Struct):
    log: str
    causes: list[Cause]


def label(breakage: Breakage, recipe: Recipe, software: Path) -> Cause:
    way, subject = breakage.way, breakage.subject
    match way:
        case "no-dependency":
            files = {path.name for path in (software / subject).rglob("*") if "easybuild" not in path.parts[-3:]}
            return Cause(way, ["missing-dependency", "missing-library"], [subject, *sorted(files)])
        case "no-extension" | "extension-order":
            part = next(part for part in recipe.extensions if part.name == subject)
            names = [subject, part.parameters.get("modulename") or subject]
            return Cause(way, ["missing-dependency", "dependency-version"], names)
        case "no-options":  # the import fails, as the module has another name
            return Cause(
                way, ["missing-dependency", "install-layout"], [recipe.name if subject == "options" else subject]
            )
        case "patch-level":
            return Cause(way, ["patch-failed"], [subject])
        case "sanity-path":
            return Cause(way, ["install-layout"], [subject])
        case "no-sanity_check_paths":
            return Cause(way, ["install-layout"], ["bin", "lib", "lib64"])
    undone = str(recipe.package.parameters.get(subject, "")) if way.startswith("no-") else ""
    return Cause(way, [kind for sign, kind in KINDS.items() if re.search(sign, undone)], [])


def _plain(name: str) -> str:
    return re.sub(r"^(lib|-l)(?=[a-z])|\.(so[.\d]*|a|pc|pm|py)$|[-_/]", "", name.lower())


def is_right(finding: Finding, cause: Cause) -> bool:
    named = {_plain(finding.subject), _plain(Path(finding.subject).name)}
    return finding.kind in cause.kinds and (not cause.subjects or bool(named & set(map(_plain, cause.subjects))))


def explaining_report(folder: Path, *, with_wrong: bool = False) -> str:
    """Only logs in which each cause has a kind can be judged."""
    truths = msgspec.json.Decoder(Truth).decode_lines((folder / "truth.jsonl").read_bytes())
    judged = [truth for truth in truths if all(cause.kinds for cause in truth.causes)]
    right, sure, lines = [], [], []
    for truth in judged:
        findings = explain_log(folder / truth.log).findings
        right.append(any(is_right(first, cause) for first in findings[:1] for cause in truth.causes))
        kinds = {kind for cause in truth.causes for kind in cause.kinds}
        own = [each.kind in kinds for each in findings if not each.likely and each.kind != "unknown"]
        sure += own
        if with_wrong and not (right[-1] and all(own)):
            lines.append(f"  {truth.log}: {[(each.kind, each.subject) for each in findings]}")
    summary = (
        f"  explain: kind and subject are right in {sum(right)} of {len(right)} logs; {len(truths) - len(judged)} more"
        f' have no kind. Of {len(sure)} findings with a kind and without "likely", {sum(sure)} have the right one'
    )
    return "\n".join([*lines, summary])


if __name__ == "__main__":
    print(explaining_report(Path(sys.argv[1]), with_wrong="--wrong" in sys.argv))
