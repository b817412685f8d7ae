"""Tell a sign-in form or an error page from the file that it came in place of."""

import re

from stoker.sources.archives.kinds import is_patch, kind_of
from stoker.system.text import decode

HEAD_BYTES = 8192
A_WEB_PAGE = "it is a web page"

_MEANT_AS_A_PAGE = re.compile(r"\.([sx]?html?|php|jsp|vue)(\.in)?$", re.IGNORECASE)
_MARKUP = re.compile(r"\s*<[a-z!?]", re.IGNORECASE)
_HTML = re.compile(
    r"(?>\s|<\?xml[^>]*>|<!--.*?-->)*+"
    r"<(!doctype\s+html|html|head|body|title|script|meta|link|style|h[1-6]|div|p|a|br|form|center|table|iframe"
    r"|error>\s*<code)\b",  # the last is the answer of S3 and its likes
    re.IGNORECASE | re.DOTALL,
)


def is_a_page(head: bytes, name: str) -> bool:
    """By its first bytes. An archive or a patch starts with no markup at all; another file may well be XML."""
    if _MEANT_AS_A_PAGE.search(name):
        return False
    return bool((_MARKUP if kind_of(name) or is_patch(name) else _HTML).match(decode(head)))


def is_served_as_a_page(head: bytes, name: str, content_type: str) -> bool:
    """By the server's word. Careless servers say so of anything, so a binary, a script or a patch is let through."""
    if _MEANT_AS_A_PAGE.search(name) or is_patch(name) or b"\0" in head or head.startswith(b"#!"):
        return False
    return content_type.lower().startswith(("text/html", "application/xhtml"))
