"""What the log of a run that worked tells about one that failed."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from stoker.diagnose.model import Line
from stoker.diagnose.text import LONGEST_LINE, visible, without_escapes
from stoker.diagnose.wording import shape
from stoker.system.logs import LogSource

KEPT_DIFFERENCES = 100
LONGEST_SHOWN_WHOLE = 80
TEMPORARY = r"(?<=/)(?:eb-|tmp|pip-[a-z-]+-|stoker-)\w{6,}|-[0-9a-f]{6,}(?=/|$)"
LOOKS_PER_FRAGMENT = 300


def also_in(good: Path | str, lines: Sequence[Line]) -> set[int]:
    """The numbers of those lines that the good run printed too, and so survived."""
    shapes: dict[str, list[int]] = {}
    for line in lines:
        shapes.setdefault(shape(line.text), []).append(line.number)
    fragments = list({max(re.split(r"[#']", text), key=len)[:40].encode() for text in shapes} - {b""})
    if not fragments:
        return set()
    matcher = BytesAhoCorasick(fragments, MatchKind.LeftmostLongest)
    found: set[int] = set()
    for raw in LogSource(good).blocks():
        block = without_escapes(raw)
        looks = [0] * len(fragments)
        right = -1
        for fragment, start, _ in matcher.find_matches_as_indexes(block):
            if start > right and looks[fragment] < LOOKS_PER_FRAGMENT:
                looks[fragment] += 1
                low = max(start - LONGEST_LINE, 0)
                right = block.find(b"\n", start) % (len(block) + 1)
                found.update(
                    shapes.pop(shape(visible(block[max(block.rfind(b"\n", low, start) + 1, low) : right])), ())
                )
    return found


def _change(old: str, new: str) -> str | None:
    """In a list of folders or flags, only what came and went. Temporary names differ in every run."""
    before, after = (re.split(r"[: ]", re.sub(TEMPORARY, "...", value)) for value in (old, new))
    if before == after:
        return None
    if max(len(old), len(new)) < LONGEST_SHOWN_WHOLE:
        return f"was {old}, is {new}"
    lost = " ".join(part for part in before if part not in after)
    gained = " ".join(part for part in after if part not in before)
    return "; ".join(filter(None, [lost and f"lost {lost}", gained and f"gained {gained}"])) or "has another order"


def differences(good: Mapping[str, str], bad: Mapping[str, str]) -> tuple[str, ...]:
    """Settings that changed, then new ones. One that only the good run has may just be from a later step."""
    changed = [f"{name}: {change}" for name in bad if name in good and (change := _change(good[name], bad[name]))]
    new = [f"{name}: {value} is new" for name, value in bad.items() if name not in good]
    return tuple((changed + new)[:KEPT_DIFFERENCES])
