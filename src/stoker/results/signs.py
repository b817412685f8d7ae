"""Whether the output of a runner that has no reader, such as Catch2 or a script, shows that tests passed."""

import re
from pathlib import Path

from stoker.results.reading import clean_line, log_lines

_SOME = r"(?<![\w.])[1-9]\d*"
_TESTS = r"(?:tests?|checks?|assertions?|examples?|specs?)"
_PASSED = re.compile(
    r"(?<![\w./-])(?:ok|pass(?:ed|es|ing)?|success(?:ful)?|succeeded|no errors detected|all (?:good|fine))(?![\w/-])"
    rf"|{_SOME} {_TESTS}\b|tests run: [1-9]|[\u2713\u2714]",
    re.IGNORECASE,
)
_OF_NO_TEST = re.compile(
    rf"\bno {_TESTS}\b|nothing|\bskipping\b|# skip|^-- |^checking |\b(?:build|compil|install|download)\w* succe"
    rf"|(?<![\w.])0 (?:{_TESTS}|pass\w*)\b(?! (?:failed|skipped))|\b(?:tests run|pass\w*): 0\b",
    re.IGNORECASE,
)
# After these, what looked like a pass came from the preparation.
_NONE_RAN = re.compile(
    r"No (?:suitable )?test(?:s| cases)\b|Result: NOTESTS|make: Nothing to be done for .(?:check|test)"
    r"|[= ]*[\d/]+ tests? collected"
)
_FAILED = re.compile(
    rf"(?i:{_SOME} (?:{_TESTS} )?(?:failed(?! as expected)|failing|failures?)\b(?![:=]))"
    r"|(?i:\b(?:failures|failed)[:=] ?[1-9])|^not ok\b(?!.*# TODO)|^(?:--- |Result: )?FAIL(?:ED)?\b(?!:$)"
)


def shows_only_passes(output: Path) -> bool:
    passed, previous = False, ""
    for line in map(clean_line, log_lines(output)):
        if _FAILED.search(line) and not line.startswith("ok "):
            return False
        if _NONE_RAN.match(line):
            passed = False
        elif not passed and _PASSED.search(line):
            passed = not _OF_NO_TEST.search(f"{previous} {line}" if line == "PASS" else line)  # as Go ends any run
        previous = line
    return passed
