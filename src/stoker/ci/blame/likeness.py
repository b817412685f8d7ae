"""Whether two messages tell of one failure. One may come from XML, and the other from a more talkative console."""

import re

_OF_A_FIXTURE = re.compile(r'\Afailed on (?:setup|teardown) with "(.*)"\Z', re.DOTALL)
_EXPLAINED = re.compile(r"^((?:AssertionError: )?assert .*)\n[\s\S]*", re.MULTILINE)  # pytest says more with each -v
_FRAMING = re.compile(r"AssertionError:?|: Failure$", re.MULTILINE)
_CHANCE = re.compile(r"\S*/|0x\w+|(?:line |:)\d+|[\d.]+ ?m?s\b|\s")  # folders, addresses, numbers of lines, times


def are_alike(one: str, other: str) -> bool:
    gists = _gist(one), _gist(other)
    cuts = [gist.index("...") for gist in gists if gist.startswith("assert") and "..." in gist]
    shown = min(cuts, default=None)  # pytest shortens long values, unless it has -vv
    return gists[0][:shown] == gists[1][:shown]


def _gist(message: str) -> str:
    return _CHANCE.sub("", _FRAMING.sub("", _EXPLAINED.sub(r"\1", _OF_A_FIXTURE.sub(r"\1", message))))
