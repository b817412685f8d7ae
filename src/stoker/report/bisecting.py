"""The end of a bisection in words."""

from pathlib import Path

from stoker.ci.blame.bisecting import Bisected
from stoker.ci.inputs.ancestry import origin_of
from stoker.report.style import inert

SHOWN_CANDIDATES = 20


def bisected_text(found: Bisected, root: Path) -> str:
    def described(commit: str) -> str:
        origin = origin_of(root, commit)
        return f"{commit} {origin.subject if origin else ''}"

    lines = [f"first bad commit: {described(found.first_bad)}" if found.first_bad else "no first bad commit was found"]
    lines += [f"  {found.evidence}", *(f"  {described(commit)}" for commit in found.candidates[:SHOWN_CANDIDATES])]
    return "\n".join(map(inert, lines))
