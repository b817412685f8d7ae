"""What only one of the two tools did. Each difference is a line `SIDE KIND TEXT`."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from twin.observed import Call, Observed


def differences(eb: Observed, stoker: Observed) -> list[str]:
    return list(dict.fromkeys([*_lone(set(eb.facts), set(stoker.facts)), *_of_calls(eb.calls, stoker.calls)]))


def reason_for(difference: str, rules: list[dict[str, Any]]) -> str | None:
    return next((rule["reason"] for rule in rules if any(re.fullmatch(p, difference) for p in rule["only"])), None)


def _lone(eb: set[str], stoker: set[str]) -> Iterator[str]:
    yield from (f"eb {fact}" for fact in sorted(eb - stoker))
    yield from (f"stoker {fact}" for fact in sorted(stoker - eb))


def _of_calls(eb: list[Call], stoker: list[Call]) -> Iterator[str]:
    pairs = _paired(eb, stoker)
    for side, calls, matched in (("eb", eb, pairs.keys()), ("stoker", stoker, pairs.values())):
        yield from (f"{side} call {_shown(call)}" for at, call in enumerate(calls) if at not in matched)
    latest = -1
    for theirs, ours in sorted(pairs.items()):
        if ours < latest:
            yield f"stoker order {_shown(stoker[ours])}"
        latest = max(latest, ours)
        yield from _lone(_details(eb[theirs]), _details(stoker[ours]))


def _paired(eb: list[Call], stoker: list[Call]) -> dict[int, int]:
    """Calls of one program, the most alike first, and the earliest among equals."""
    candidates = sorted(
        (-_likeness(theirs, ours), left, right)
        for left, theirs in enumerate(eb)
        for right, ours in enumerate(stoker)
        if theirs.program == ours.program
    )
    pairs: dict[int, int] = {}
    for _, left, right in candidates:
        if left not in pairs and right not in pairs.values():
            pairs[left] = right
    return pairs


def _likeness(one: Call, other: Call) -> float:
    left, right = Counter(["", *_words(one)]), Counter(["", *_words(other)])
    return (left & right).total() / (left | right).total()


def _words(call: Call) -> list[str]:
    """The jobserver stands for make's and ninja's -j."""
    text = "\0".join(call.words)
    if call.program in ("make", "gmake", "ninja"):
        text = re.sub(r"(?<![^\0])-j\0?\d+(?![^\0])", "", text)
    if call.program == "cmake":  # it has several words for each truth value
        text = re.sub(r"(?i)=(on|yes|true)(?![^\0])", "=ON", re.sub(r"(?i)=(off|no|false)(?![^\0])", "=OFF", text))
    return [word for word in text.split("\0") if word]


def _details(call: Call) -> set[str]:
    """Each flag or folder of a variable counts by itself."""
    details = {f"folder {call.program} {call.folder}", *(f"word {call.program} {word}" for word in _words(call))}
    for name, value in call.variables.items():
        details.update(f"variable {name}={word}" for word in re.findall(r"[^\s:]+", value))
    return details


def _shown(call: Call) -> str:
    return " ".join([call.program, *_words(call)])
