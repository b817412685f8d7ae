"""A bug report to paste, with secrets and home folders taken out."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from stoker import __version__
from stoker.diagnose.model import Explanation, Finding
from stoker.report.findings import headline, in_log_order, no_findings, shorten, some
from stoker.system.secrets import REMOVED, Secrets

LINE_WIDTH = 600
SECRET_WORD = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|license|auth)[_-]?key|[_-]auth|[_-]pass|[_-]pwd|[_-]pat|_key)"  # noqa: E501
VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s&;,'"]+)"""
# A report goes to strangers, and may quote any log, so it also loses what only looks like a secret.
# What the first group matches is kept.
SUSPECTS = (
    r"(?i)(\b(?:authorization|cookie|private-token|x-api-key)['\"]?: *['\"]?)[^'\"\n]+",
    r"(?i)(\b(?:bearer|basic) )(?=[a-z]*[^a-z\s])[\w+/=.~-]{12,}",
    rf"(?i)({SECRET_WORD}(?:[_-]\w{{1,30}})?['\"]? *(?:=|:(?!:)| set to ) *){VALUE}",
    rf"(?i)((?<!\S)--?[\w-]{{0,30}}{SECRET_WORD} +)(?!-){VALUE}",
    r"(?i)([?&](?:sig|signature|key|code|x-amz-signature|x-goog-signature)=)[^\s&'\"]+",
    r"((?<!\S)(?:-u|--user)[ =]['\"]?[^\s:]+:)[^\s'\"]+",
    rf"((?:\bsshpass|\blogin\b[^|;&]{{0,200}}?) -p ?|\blogin \S+ password ){VALUE}",
    r"()\b(?:gh[pousr]_|gl[a-z]{2,4}-|xox[a-z]-|hf_|npm_|pypi-|sk-|sk_live_|AIza|dckr_pat_)(?=[\w-]*[\dA-Z])[\w-]{16,}",
    r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"(hooks\.slack\.com/services/)\S+",
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----).+|^(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{60,}={0,2}$",
)
HOMES = r"(?:(?<![\w.~-])|(?<=-[IL]))(?:(?:/[\w.-]+){0,3}?/(?:home\w{0,2}|[Uu]sers)/[^\s/:'\"]+|/root(?![\w.-])|[A-Z]:\\Users\\[^\\\s]+)"  # noqa: E501


class Redactor:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.secrets = Secrets(environment)
        self.home = environment.get("HOME", "").rstrip("/")

    def __call__(self, text: str) -> str:
        text = self.secrets.hide(text)
        for suspect in SUSPECTS:
            text = re.sub(suspect, lambda found: (found[1] or "") + REMOVED, text)
        if self.home:
            text = re.sub(rf"(?:(?<![\w.~/-])|(?<=-[IL])){re.escape(self.home)}(?![\w.-])", "~", text)
        return re.sub(HOMES, "~", text)


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row, so that it cannot end its own quoting."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = " ".join(text.split())
    return f"{_ticks(text, 1)} {text} {_ticks(text, 1)}" if "`" in text else f"`{text}`"


def _block(lines: Sequence[str], language: str = "text") -> str:
    text = "\n".join(lines)
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def _plain(text: str) -> str:
    """A log's words must not become links, markup or mentions."""
    escaped = re.sub(r"([\\`*_\[\]<>|~&#!])", r"\\\1", text.replace("\n", " "))
    return escaped.replace("@", "@&#8203;")


def _prose(text: str) -> str:
    """As `_plain`, but what is in backticks stays code."""
    parts = re.split(r"`([^`]+)`", " ".join(text.split()))
    return "".join(_code(part) if index % 2 else _plain(part) for index, part in enumerate(parts))


def _finding(finding: Finding, redact: Redactor) -> Iterator[str]:
    yield f"### {_plain(redact(headline(finding)))}"
    if finding.evidence:
        lines = in_log_order(finding, None)
        yield _block([f"{line.number}: {shorten(redact(line.text), LINE_WIDTH)}" for line in lines])
    items = [f"- Failed: {_code(redact(case))}" for case in some(finding.cases, 20)]
    items += [f"- Found: {_plain(redact(fact))}" for fact in finding.facts]
    yield "\n".join([*items, f"- To try: {_prose(redact(finding.advice))}"])
    if finding.recipe_line:
        yield _block([redact(finding.recipe_line)], "python")


def _paragraphs(explanation: Explanation, redact: Redactor) -> Iterator[str]:
    yield f"## {_code(redact(os.path.basename(explanation.log)))}"
    if not explanation.findings:
        yield f"No findings: {no_findings(explanation)}."
    elif explanation.failed_command:
        yield f"The command {_code(shorten(redact(explanation.failed_command), LINE_WIDTH))} failed."
    yield from (f"Note: {_plain(note)}." for note in explanation.notes)
    for finding in explanation.findings:
        yield from _finding(finding, redact)
    if explanation.differences:
        yield "### Since the build that worked"
        yield _block([redact(difference) for difference in some(explanation.differences, 30)])
    if explanation.warnings:
        groups = [f"{group.count} x {shorten(redact(group.summary))}" for group in explanation.warnings]
        total = sum(group.count for group in explanation.warnings)
        yield f"<details><summary>Warnings: {total}</summary>\n\n{_block(some(groups, 20))}\n\n</details>"
    yield f"Written by `stoker explain` {__version__}."


def render_markdown(explanation: Explanation, environment: Mapping[str, str]) -> str:
    return "\n\n".join(_paragraphs(explanation, Redactor(environment)))
