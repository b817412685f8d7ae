"""Keep secrets out of what stoker prints and stores.

A secret is the value of a variable with a name such as `*_TOKEN`, also where a text assigns it, the login or
signature in a URL, a token of a well-known form, or a licence key in a recipe that this process holds.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

Data = TypeVar("Data")

REMOVED = "[removed]"
SHORTEST_SECRET = 6  # anything shorter also stands in ordinary text
SHORTEST_FRAGMENT = 16  # of a line of a secret, or of its Base64
LONGEST_URL = 8192

SECRET_NAME = (
    r"(?!EB(?:ROOT|VERSION|DEVEL|EXTSLIST)|STOKER_SIGNING_KEY|(?:.*_)?(?:PUB|PUBLIC|CACHE|SORT|PRIMARY)_KEY$)"
    r"(?!.*_(?:FILE|PATH|DIR|NAME|TYPE|USER|USERNAME|URL|URI|ID|VERSION)$)"
    r".*(?:(?:TOKEN|SECRETS?|PASSW(?:OR)?D|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|PRIVATE|LICEN[CS]E)_?KEY)(?![A-Z])"
    r"|(?:[_-](?:KEY|AUTH|PASS|PWD|PAT|JWT)|SSHPASS|AUTHORIZATION)\d*$)"
)
# The tokens of GitHub, GitLab, Slack, PyPI, npm, Hugging Face and AWS, and JWTs, by how they start and go on.
_TOKEN_FORMS = {
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_"), r"[A-Za-z0-9]{34,}\b"),
    **dict.fromkeys(("github_pat_", "glpat-", "glcbt-", "xoxb-", "xoxp-", "pypi-AgE"), r"[\w-]{20,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    "eyJ": r"[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+",
}
# As `env` and `set -x` show a variable that stoker never saw. Macros and paths lack the digit or the small letter.
_ASSIGNED = ("TOKEN=", "SECRET=", "PASSWORD=", "API_KEY=", "ACCESS_KEY=")
_ASSIGNED_VALUE = r"(?=[\w+/.=-]*\d)(?=[\w+/.=-]*[a-z])\w[\w+/.=-]{11,}"
_UNFINISHED = rb"://.*|:/?$|\b[%s][\w.-]*$|[%s][A-Z_]{0,9}(?:=.*)?$" % tuple(
    bytes({ord(start[0]) for start in starts}) for starts in (_TOKEN_FORMS, _ASSIGNED)
)
# Switches, versions, and the passwords that everyone gives a test's services, which also stand in names and paths.
_ORDINARY = (
    r"(?i)(?:en|dis)abled?|default|required|optional|unknown|undefined|v?\d+(?:\.\d+)+"
    r"|password|secret|example|testing|postgres(?:ql)?|mariadb|mongodb|rabbitmq"
)
# The second form is a password with a slash, which should have been escaped.
_LOGIN = (
    r"://(?!git@)([^\s/\"'<>,:?#]*(?::[^\s/\"<>]*|@[^\s/\"'<>,]*)?"
    r"|[\w.%+-]+:(?!\d*[/,'?])(?:(?!://)[^\s\"<>@])+)@(?!sha256:)"
)
_SIGNATURE = (
    r"(?i)([?&;](?:[\w-]{0,30}(?:token|secret|passw(?:or)?d|signature|credential|api[_-]?key)|sig|auth)=)"
    r"[^\s&#\"'<>]+"
)

_keys_of_recipes: dict[str, str] = {}


def note_licence_key(module: str, key: str) -> None:
    """From now on it is a secret of this process."""
    _keys_of_recipes[f"{module}'s license_key"] = key


def _in_urls(text: str, login: str) -> str:
    def hide(url: re.Match[str]) -> str:
        return re.sub(_SIGNATURE, rf"\1{REMOVED}", re.sub(_LOGIN, f"://{login}", url[0]))

    return re.sub(r"(?a)://\S+", hide, text) if "://" in text else text


def hide_logins(text: str) -> str:
    """With `[removed]` for the login and the signature of each URL in it."""
    return _in_urls(text, f"{REMOVED}@")


def public_url(url: str) -> str:
    """For records and names: still a URL, and the same whoever logged in."""
    return _in_urls(url, "")


def _hide_forms(text: str) -> str:
    for start, rest in _TOKEN_FORMS.items():
        if start in text:
            text = re.sub(rf"(?a){start}(?<!\w{start}){rest}", REMOVED, text)
    for start in _ASSIGNED:
        if start in text:
            text = re.sub(f"(?a){start}{_ASSIGNED_VALUE}", start + REMOVED, text)
    return hide_logins(text)


def _secrets_of(name: str, value: str) -> Iterator[str]:
    named = re.match(SECRET_NAME, name, re.IGNORECASE) and not re.fullmatch(_ORDINARY, value)
    if (named and not _is_path(value)) or _hide_forms(value) == REMOVED:
        yield value.strip()
        yield from (key.strip() for key in value.split(",") if len(key) >= SHORTEST_FRAGMENT)  # MATLAB takes several
    if "://" in value:
        from urllib.parse import unquote

        for login in re.findall(_LOGIN, value):
            user, _, password = login.partition(":")
            for secret in (password, user if len(user) >= SHORTEST_FRAGMENT else ""):
                yield from () if re.fullmatch(_ORDINARY, secret) else (secret, unquote(secret))


def _is_path(value: str) -> bool:
    """Such a variable says where a key lies. A Base64 key may start with a slash too."""
    folder = os.path.dirname(value)
    return value.startswith("~/") or os.path.isfile(value) or (folder not in ("", "/") and os.path.isdir(folder))


def is_secret(name: str, value: str) -> bool:
    """Whether a variable is a secret, or holds one in a URL."""
    return hide_logins(value) != value or any(len(secret) >= SHORTEST_SECRET for secret in _secrets_of(name, value))


def _spellings(secret: str) -> Iterator[str]:
    """As `set -x`, JSON, XML, a URL and an Authorization header show it."""
    import json
    from base64 import b64encode
    from html import escape
    from urllib.parse import quote

    raw = os.fsencode(secret)
    yield from (secret, secret.replace("'", r"'\''"), secret.replace("'", "'\"'\"'"))
    yield from (json.dumps(secret)[1:-1], escape(secret, quote=False), quote(raw, safe=""))
    lines = [line.strip() for line in secret.splitlines() if not line.startswith("-----")]
    encoded = [b64encode(raw[start:][: (len(raw) - start) // 3 * 3]).decode() for start in range(3)]
    yield from (fragment for fragment in lines + encoded if len(fragment) >= SHORTEST_FRAGMENT)


class Secrets:
    """Those of one environment, by default this process's."""

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        known = {**environment, **_keys_of_recipes}
        self.variables = {name: value for name, value in known.items() if is_secret(name, value)}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each text to hide, the longest first, with the name of its variable."""
        found = {
            spelling: name
            for name, value in self.variables.items()
            for secret in _secrets_of(name, value)
            if len(secret) >= SHORTEST_SECRET
            for spelling in _spellings(secret)
        }
        return dict(sorted(found.items(), key=lambda item: -len(item[0])))

    def find(self, text: str) -> Iterator[re.Match[str]]:
        present = [re.escape(spelling) for spelling in self.spellings if spelling in text]
        return re.finditer("|".join(present), text) if present else iter(())

    def hide_values(self, text: str) -> str:
        kept, position = [], 0
        for found in self.find(text):
            kept.append(text[position : found.start()])
            position = found.end()
        return REMOVED.join([*kept, text[position:]])

    def hide(self, text: str) -> str:
        return _hide_forms(self.hide_values(text))

    def hide_in(self, data: Data) -> Data:
        """A copy of nested lists, tuples, dicts and structs, with all their text hidden."""
        return _with_text(data, self.hide)

    def withhold(self, data: Data) -> Data:
        """For what a later run needs whole: each value gives way to its variable's name, until `put_back`."""
        variables = sorted(self.variables.items(), key=lambda item: -len(item[1]))

        def withheld(text: str) -> str:
            for name, value in variables:
                text = text.replace(value, f"\0secret {name}\0")
            return self.hide_values(text)

        return _with_text(data, withheld) if variables else data

    def put_back(self, data: Data) -> Data:
        """A variable that is no longer set is empty."""
        return _with_text(
            data, lambda text: re.sub(r"\0secret ([^\0]+)\0", lambda name: self.variables.get(name[1], ""), text)
        )


def _with_text(data: Data, change: Callable[[str], str]) -> Data:
    changed: Any = data
    if type(data) is str:
        changed = change(changed)
    elif type(data) in (list, tuple):
        changed = type(changed)(_with_text(item, change) for item in changed)
    elif isinstance(data, dict):
        changed = {key: _with_text(item, change) for key, item in data.items()}
    elif isinstance(data, Struct):
        changed = structs.replace(data, **_with_text(structs.asdict(data), change))
    return cast(Data, changed)


class SecretFilter:
    """Hides secrets in a stream of bytes, wherever it is cut into pieces. Other bytes pass unchanged."""

    def __init__(self, secrets: Secrets, sink: Callable[[bytes], object]) -> None:
        self._secrets = secrets
        self._sink = sink
        self._unsure = b""  # may be the start of a value
        self._unfinished = b""  # a URL or a token

    def write(self, data: bytes) -> None:
        data = self._unsure + data
        cut = self._start_of_doubt(data)
        self._unsure = data[cut:]
        data = self._unfinished + _on_bytes(self._secrets.hide_values, data[:cut])
        last_word = re.split(rb"\s", data[-LONGEST_URL:][::-1], maxsplit=1)[0][::-1]
        unfinished = re.search(_UNFINISHED, last_word)
        self._unfinished = unfinished[0] if unfinished else b""
        self._sink(_on_bytes(_hide_forms, data.removesuffix(self._unfinished)))

    def flush(self) -> None:
        """The stream has ended, or a command's part of it."""
        data = self._unfinished + _on_bytes(self._secrets.hide_values, self._unsure)
        self._unsure = self._unfinished = b""
        self._sink(_on_bytes(_hide_forms, data))

    def _start_of_doubt(self, data: bytes) -> int:
        cut = len(data)
        for spelling in map(os.fsencode, self._secrets.spellings):
            start = data.find(spelling[:1], max(len(data) - len(spelling) + 1, 0), cut)
            while start >= 0 and not spelling.startswith(data[start:]):
                start = data.find(spelling[:1], start + 1, cut)
            cut = cut if start < 0 else start
        if cut == len(data):
            return cut
        before = os.fsdecode(data[:cut])  # a whole value that the cut would halve waits too
        halved = (found for found in self._secrets.find(os.fsdecode(data)) if found.start() < len(before) < found.end())
        return next((len(os.fsencode(before[: found.start()])) for found in halved), cut)


def _on_bytes(change: Callable[[str], str], data: bytes) -> bytes:
    return os.fsencode(change(os.fsdecode(data)))
