"""Turn what people type, or write in a config file, into the values of settings. Each raises ValueError."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from stoker import quantities

Reader = Callable[[object], object]


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("expected text")
    return str(value)


def _items(value: object, separator: str) -> tuple[str, ...]:
    entries = value if isinstance(value, list | tuple) else [value]
    return tuple(item.strip() for entry in entries for item in re.split(separator, text(entry)) if item.strip())


def names(value: object) -> tuple[str, ...]:
    return _items(value, ",")


def texts(value: object) -> tuple[str, ...]:
    """Each item whole, commas and all."""
    return tuple(map(text, value if isinstance(value, list | tuple) else [value]))


def lines(value: object) -> tuple[str, ...]:
    return tuple(line for item in texts(value) for line in item.splitlines())


def amendments(value: object) -> tuple[str, ...]:
    if not all(re.match(r"[A-Za-z_][A-Za-z0-9_]*=", item) for item in texts(value)):
        raise ValueError("expected NAME=VALUE")
    return texts(value)


def variables(value: object) -> tuple[str, ...]:
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", item) for item in names(value)):
        raise ValueError("expected names of variables")
    return names(value)


def pairs(value: object) -> tuple[str, ...]:
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*:[^:]*", item) for item in names(value)):
        raise ValueError("expected NAME:VALUE,NAME:VALUE")
    return names(value)


def patterns(value: object) -> tuple[str, ...]:
    for item in names(value):
        try:
            re.compile(item)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"expected regular expressions: {error}") from None
    return names(value)


def eb_words(value: object) -> tuple[str, ...]:
    from stoker.plan.eb_only import CONCERNS, option_in

    if not all(item.startswith("--") and option_in(item) in CONCERNS for item in texts(value)):
        raise ValueError(f"expected one of --{', --'.join(sorted(CONCERNS))}")
    return texts(value)


def toolchain(value: object) -> tuple[str, ...]:
    pair = tuple(part.strip() for item in texts(value) for part in item.split(","))
    if len(pair) != 2 or not any(pair):
        raise ValueError("expected NAME,VERSION")
    return pair


def optarch(value: object) -> str:
    if ":" in text(value) and any(entry.count(":") != 1 for entry in text(value).split(";") if entry.strip()):
        raise ValueError("expected flags, or COMPILER:FLAGS;COMPILER:FLAGS")
    return text(value)


def path(value: object) -> Path:
    if not text(value) or "\0" in text(value):
        raise ValueError("expected a path")
    return Path(os.path.abspath(os.path.expanduser(text(value))))


def folder(value: object) -> Path:
    if not os.path.isdir(path(value)):
        raise ValueError("expected a folder that exists")
    return path(value)


def subfolder(value: object) -> str:
    """Empty for the folder itself."""
    if text(value).startswith("/") or ".." in text(value).split("/") or "\0" in text(value):
        raise ValueError("expected a relative path without ..")
    return os.path.normpath(text(value)) if text(value).strip("./") else ""


def paths(value: object) -> tuple[Path, ...]:
    return tuple(map(path, _items(value, ":")))


def module_folders(value: object) -> tuple[Path, ...]:
    """A prefix stands for its modules."""
    return tuple(inner if os.path.isdir(inner := folder / "modules/all") else folder for folder in paths(value))


def places(value: object) -> tuple[str, ...]:
    """Folders or URLs. A comma in a password parts nothing, or the halves would be shown as no secret."""
    found = (item.strip() for entry in texts(value) for item in re.findall(r"(?:\s*\w+://[^/,]*:[^/]*@)?[^,]*", entry))
    return tuple(item if "://" in item else str(path(item)) for item in found if item)


def pull_requests(value: object) -> tuple[int, ...]:
    if not all(re.fullmatch("[1-9][0-9]{0,8}", item) for item in names(value)):
        raise ValueError("expected the numbers of pull requests")
    return tuple(map(int, names(value)))


def commit(value: object) -> str:
    if not re.fullmatch("([0-9a-fA-F]{40})?", text(value)):
        raise ValueError("expected all 40 characters of a commit")
    return text(value).lower()


def github_name(value: object) -> str:
    if not re.fullmatch(r"(?!\.+$)[A-Za-z0-9_.-]{1,100}", text(value)):
        raise ValueError("expected one name, of letters, digits and `-_.`")
    return text(value)


def api_address(value: object) -> str:
    if not re.fullmatch(r"https?://[A-Za-z0-9\[][^\s@?#]*", text(value)):
        raise ValueError("expected an http or https URL, without a login")
    return text(value).rstrip("/")


def switch(value: object) -> bool:
    return quantities.switch(str(value))


def count(least: int) -> Reader:
    return lambda value: quantities.whole_number(text(value), least)


def seconds(value: object) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]*)?", text(value)) or not float(text(value)):
        raise ValueError("expected a number of seconds, above 0")
    return float(text(value))


def size(value: object) -> int:
    return quantities.size(text(value))


def umask(value: object) -> int:
    if not isinstance(value, str) or not re.fullmatch("0?[0-7]{3}", value):
        raise ValueError('expected three octal digits as text, such as "022"')
    return int(value, 8)


def one_of(*choices: str) -> Reader:
    def read(value: object) -> str:
        for choice in choices:
            if choice.lower() == text(value).lower():
                return choice
        raise ValueError(f"expected {' or '.join(choices)}")

    return read


OF_SEVERAL = (
    names,
    lines,
    paths,
    module_folders,
    places,
    amendments,
    variables,
    pairs,
    patterns,
    eb_words,
    pull_requests,
)
