"""What a command prints besides its own text: JSON, warnings and errors."""

import sys
from typing import Any, TextIO

from stoker.report.style import inert, inert_json, paint, wants_colour


def without_secrets(text: str) -> str:
    from stoker.system.secrets import Secrets

    return Secrets().hide(text)


def tell_on(stream: TextIO, text: str) -> None:
    print(without_secrets(text), file=stream, flush=True)


def warn(text: str) -> None:
    lines = "\n".join(map(inert, without_secrets(text).split("\n")))
    print(f"{paint('warning:', 'warning', wants_colour(sys.stderr))} {lines}", file=sys.stderr)


def remark(text: str) -> None:
    print(without_secrets(text), file=sys.stderr, flush=True)


def complain(error: Exception | str) -> None:
    remark(f"stoker: error: {error}")


def json_text(value: Any, indent: int | None = None) -> str:
    """In ASCII, which is valid in any locale and steers no terminal."""
    import json

    import msgspec

    def plain(value: Any) -> Any:
        return msgspec.to_builtins(value, enc_hook=str)

    return inert_json(json.dumps(value, default=plain, skipkeys=True, indent=indent))


def print_json(value: Any, indent: int | None = None) -> None:
    print(json_text(value, indent))
