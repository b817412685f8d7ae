"""Tell a sign-in form or an error page from the file that it came in place of."""

import re

from stoker.sources.archives.kinds import is_patch, kind_of
from stoker.system.text import decode

HEAD_BYTES = 8192
A_WEB_PAGE = "it is a web page"

_MEANT_AS_A_PAGE = re.compile(r"\.([sx]?html?|php|jsp|vue)(\.in)?$", re.IGNORECASE)
_MAY_HOLD_TAGS = re.compile(r"\.(md|markdown|xml|xsl|svg|tmpl)(\.in)?$", re.IGNORECASE)
_PROLOGUE = r"(?is)(?>\s|<\?xml[^>]*>|<!--.*?-->)*+"
_ANY_MARKUP = r"(?i)\s*<[a-z!?]"
_WHOLE_PAGE = rf"{_PROLOGUE}<(!doctype\s+html|html|error>\s*<code)\b"  # the last is the answer of S3 and its likes
_TAG = r"<(html|head|body|title|script|meta|link|style|h[1-6]|div|span|p|a|b|br|pre|form|center|table|iframe)[\s/>]"
_PIECE_OF_A_PAGE = _PROLOGUE + _TAG


def is_a_page(head: bytes, name: str) -> bool:
    """By its first bytes. An archive or a patch starts with no markup at all; another file may well be XML."""
    if _MEANT_AS_A_PAGE.search(name):
        return False
    if kind_of(name) or is_patch(name):
        signs = [_ANY_MARKUP]
    else:
        signs = [_WHOLE_PAGE] if _MAY_HOLD_TAGS.search(name) else [_WHOLE_PAGE, _PIECE_OF_A_PAGE]
    return any(re.match(sign, decode(head)) for sign in signs)


def is_served_as_a_page(head: bytes, name: str, content_type: str) -> bool:
    """By the server's word. Careless servers say so of anything, so it must also have tags, or be one line."""
    if _MEANT_AS_A_PAGE.search(name) or is_patch(name) or b"\0" in head or head.startswith(b"#!"):
        return False
    text = decode(head).strip()
    looks_so = "\n" not in text or text.startswith("<") or bool(re.search(_TAG, text, re.IGNORECASE))
    return looks_so and content_type.lower().startswith(("text/html", "application/xhtml"))
