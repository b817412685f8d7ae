"""The whole name of what a freely worded message is about."""

import re

from stoker.diagnose.model import SubjectType

FILLER_WORDS = (
    "a an the any some all one no not none this that these those it its your you we i is are was were be been to of "
    "for in on with without and or but can cannot could couldn't unable failed find found locate please install "
    "installed must "
    "need needs needed required requires require requested missing necessary working usable suitable valid acceptable "
    "supported recent proper correct compatible following either both at least version package packages library "
    "libraries lib libs header headers file files module modules program tool tools executable binary command "
    "development dependency dependencies support system error fatal sorry have has neither nor path "
    "functional gnu problem encountered include auxiliary"
)
FILLER = frozenset(FILLER_WORDS.split())
NAME = r"[A-Za-z_][\w+./-]*[\w+]|[A-Za-z]"
REST_OF_A_NAME = r"(?:::\w+)+|\([\w./:+-]+\)|(?<=\bC) compiler|(?<=C\+\+) compiler|(?<=Fortran)(?: \d\d)? compiler"
NOT_A_NAME = (
    r"(?i)(?:found|available|detected|present|met|satisfied|exist\w*|build\w*|compile|continue|use\w*|work\w*)$"
)
PLACES_OF_A_NAME: tuple[tuple[SubjectType, str], ...] = (
    ("header", r"(?<![\w/.-])([\w+-][\w+/.-]*\.(?:h|hh|hpp|hxx))\b(?![:(]\d)"),
    ("library", r"\b(lib[\w+.-]+\.(?:so|a|dylib)(?:\.\d+)*)\b"),
    ("package", r"""(?<!\w)['"`]([A-Za-z][\w+.:-]*)['"`]"""),
    ("package", r"(?i)\b(?:find|locate|detect|import|install|requires?|needs?|no|missing):? +([a-z][\w+.-]*)"),
    ("package", r"^(?:.*?(?i:error|fatal|exception)\W+)?([A-Za-z][\w+.-]*)"),
)


def dependency_in(message: str) -> tuple[str, SubjectType]:
    """What a message of no known form misses: a file that it names, a word in quotes, or its object or subject."""
    for subject_type, expression in PLACES_OF_A_NAME:
        if (found := re.search(expression, message)) and (name := whole_name(found[1].rstrip("."), message)):
            return name, subject_type
    return "", "other"


def whole_name(name: str, line: str) -> str:
    """`XML::Parser` for `XML`. For a word like `Some`, the next that can be a name, or else nothing."""
    message = re.sub(r"^.*?(?i:error)\W+", "", line, count=1)
    place = re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", message)
    if place is None:
        return name
    end = place.end()
    if name.lower() in FILLER and not re.search(rf"""['"`]{re.escape(name)}['"`]""", message):
        sentence = re.split(r"\.(?:\s|$)|;", message[end:])[0]
        words = (word for word in re.finditer(NAME, sentence) if word[0].lower() not in FILLER)
        if (word := next(words, None)) is None or re.match(NOT_A_NAME, word[0]):
            return ""
        name, end = word[0], end + word.end()
    rest = re.compile(REST_OF_A_NAME).match(message, end)
    return name + rest[0] if rest else name
