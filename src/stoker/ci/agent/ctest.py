"""Run a part of CTest's tests."""

import json
import os
import re
from collections.abc import Sequence

from .batches import NoShareError, RunnerCall, value_of

_SELECTING = re.compile(
    r"-[REI]|-LE?|--(?:tests|exclude|label)-regex|--label-exclude|--tests-information|--(?:tests|exclude)-from-file"
)
_QUIET = ("-Q", "--quiet", "-V", "-VV", "--verbose", "--extra-verbose")  # they change what a listing shows
_RUNS_NO_LIST = re.compile(r"-N|--show-only.*|--version|--help.*|--build-and-test|-SP?|--script.*|--list-presets")
_KEEPS_ITS_OWN_REPORT = ("-T", "-D", "--test-action", "--dashboard", "--preset")
_TIES = {"DEPENDS": "test", "RESOURCE_LOCK": "lock"} | dict.fromkeys(
    ("FIXTURES_SETUP", "FIXTURES_CLEANUP", "FIXTURES_REQUIRED"), "fixture"
)


def _numbered(call: RunnerCall, words: Sequence[str]) -> dict[int, str]:
    text = call.listing([*(word for word in words if word not in _QUIET), "-N"])
    found = re.findall(r"^ +Test +#(\d+): (.*?)(?: \(Disabled\))?$", text, re.MULTILINE)
    return {int(number): name for number, name in found}


def _leaders(call: RunnerCall) -> dict[str, str]:
    """Tests that depend on each other, or share a fixture or a lock, stay together."""
    text = call.listing([*(word for word in call.words if word not in _QUIET), "--show-only=json-v1"])
    above: dict[tuple[str, str], tuple[str, str]] = {}

    def top(node: tuple[str, str]) -> tuple[str, str]:
        while above.setdefault(node, node) != node:
            above[node] = node = above[above[node]]
        return node

    tests = json.JSONDecoder().raw_decode(text, text.index("{"))[0]["tests"]
    for test in tests:
        for each in test.get("properties", ()):
            for value in each["value"] if each["name"] in _TIES else ():
                above[top((_TIES[each["name"]], value))] = top(("test", test["name"]))
    first: dict[tuple[str, str], str] = {}
    return {name: first.setdefault(top(("test", name)), name) for name in sorted(test["name"] for test in tests)}


def _without_selection(words: Sequence[str]) -> list[str]:
    return [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if not (_SELECTING.fullmatch(previous) or _SELECTING.fullmatch(word.partition("=")[0]))
        and word not in ("-U", "--union", "--rerun-failed")
    ]


def run_ctest(call: RunnerCall) -> int:
    if any(map(_RUNS_NO_LIST.fullmatch, call.words)):
        return call.run(call.words)
    tests = _numbered(call, call.words)
    leaders = _leaders(call) if tests and call.orders.count > 1 else {}
    chosen = call.orders.share("ctest", list(tests.values()), leaders)
    if not tests:
        return call.run(call.words)

    def words_for(batch: list[str]) -> list[str]:
        """-I counts all tests, or only those that a preset leaves. CTest's own listing shows which is right."""
        names, file = set(batch), f"{call.orders.file}.numbers"
        wanted = {number for number, name in tests.items() if name in names}
        positions = {position for position, number in enumerate(sorted(tests), 1) if number in wanted}
        for words, numbers in ((_without_selection(call.words), wanted), (call.words, positions)):
            with open(file, "w") as stream:
                stream.write(",".join(map(str, [0, 0, 0, *sorted(numbers)])) + "\n")
            found = _numbered(call, [*words, "-I", file])
            if found.keys() >= wanted and call.orders.done.issuperset(found[each] for each in found.keys() - wanted):
                return [*words, "-I", file]
        raise NoShareError("CTest cannot select them beside these options")

    if chosen and any(word.partition("=")[0] in _KEEPS_ITS_OWN_REPORT for word in call.words):
        return call.run(words_for(chosen))
    xml = value_of(call.words, "--output-junit")
    return call.run_each(
        call.batches(chosen, leaders), words_for, xml and os.path.join(value_of(call.words, "--test-dir"), xml)
    )
