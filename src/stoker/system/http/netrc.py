"""A host's login in ~/.netrc. Python's own reader rejects the whole file if a comment follows an empty line."""

import os
import re

from stoker.errors import InputError
from stoker.system.text import read_unix_text

Login = tuple[str, str]

_MAX_BYTES = 1 << 20
_ITEM = re.compile(
    r"""\#.*
    | macdef\s (?s:.*?) (?:\n\n|\Z)
    | (?P<key>machine|login|user|password|account) \s+ (?: "(?P<quoted>(?:[^"\\]|\\.)*)" | (?P<bare>\S+) )
    | (?P<other>\S+)""",
    re.VERBOSE,
)


def login_in_netrc(host: str) -> Login | None:
    try:
        text = read_unix_text(os.environ.get("NETRC") or os.path.expanduser("~/.netrc"), "the logins", _MAX_BYTES)
    except InputError:
        return None
    return parse_netrc(text).get(host)


def parse_netrc(text: str) -> dict[str, Login]:
    """By host. A `default` entry is left out: recipes name hosts that should never see it."""
    entries: list[dict[str, str]] = [{}]
    for item in _ITEM.finditer(text):
        if item["key"] == "machine" or item["other"] == "default":
            entries.append({})
        if item["key"]:
            entries[-1][item["key"]] = item["bare"] or re.sub(r"\\(.)", r"\1", item["quoted"])
    return {
        entry["machine"].lower(): (entry.get("login", entry.get("user", "")), entry.get("password", ""))
        for entry in reversed(entries)  # the first for a host counts
        if "machine" in entry
    }
