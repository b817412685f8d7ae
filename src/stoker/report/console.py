"""Remarks on standard error, apart from a command's answer."""

import sys

from stoker.report.style import inert, paint, wants_colour


def warn(text: str) -> None:
    lines = "\n".join(map(inert, text.split("\n")))
    print(f"{paint('warning:', 'warning', wants_colour(sys.stderr))} {lines}", file=sys.stderr)
