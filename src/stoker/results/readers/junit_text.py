"""Test output puts colours and control characters into reports, raw or as references, though XML forbids them."""

import re
from collections.abc import Iterable, Iterator

_FORBIDDEN = dict.fromkeys([*(code for code in range(32) if chr(code) not in "\t\n\r"), 0xFFFE, 0xFFFF])
_COLOUR = re.compile(r"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[\d;]*[mK]")
_REFERENCE = re.compile(r"&#(?:0*(\d{1,7})|x0*([\da-fA-F]{1,6}));")
_LONGEST = 32  # of a colour or a reference that is joined across two pieces


def well_formed(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        text = rest + piece
        cut = max(text.rfind("&", -_LONGEST), text.rfind("\x1b", -_LONGEST))
        text, rest = (text, "") if cut < 0 else (text[:cut], text[cut:])
        yield _cleaned(text)
    yield _cleaned(rest)


def _cleaned(text: str) -> str:
    if "\x1b" in text or "&#" in text:
        text = _REFERENCE.sub(_if_allowed, _COLOUR.sub("", text))
    return text.translate(_FORBIDDEN) if any(chr(code) in text for code in _FORBIDDEN) else text


def _if_allowed(reference: re.Match[str]) -> str:
    code = int(reference[1]) if reference[1] else int(reference[2], 16)
    return "" if code in _FORBIDDEN or 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else reference[0]
