"""Explain the log of a pipeline's job. Its reader owns the code, and has no recipe to edit."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from msgspec.structs import replace

from stoker.diagnose.describe import brief, fill
from stoker.diagnose.explain import explain_log
from stoker.diagnose.linters import LintReader, read_lint
from stoker.diagnose.model import Explanation, Finding
from stoker.diagnose.wording import is_alarming
from stoker.system.secrets import Secrets

# Advice with any of these words is for somebody who packages the software of others.
OF_RECIPES = re.compile(
    r"(?i)\b(?:recipes?|easy(?:build|block|config)s?|eb|patch(?:es|ed)?|upstream|toolchains?|releases?|released"
    r"|(?:the|build|run-time|as a) dependenc(?:y|ies)|sources folder|(?:the|this) package's|this stack"
    r"|bug reports|type of machine|\w*opts|exts_\w+|start_dir|sanity_check\w*|maxparallel|modextra\w+|stoker fix"
    r"|builddependencies|compiler wrappers|install (?:step|folder))\b|--optarch|`(?:sources|checksums|dependencies)\b"
)
FORMATTERS = {
    "clang-format": "Run `clang-format -i` on these files, with the version that the job uses.",
    "unformatted": "Run `ruff format` on these files, with the version that the job uses.",
}
SHOWN_REMARKS = 8


def explain_job(log: Path, rule_paths: Sequence[Path] = ()) -> Explanation:
    lint = read_lint(log)
    with _without_lines(log, lint.own_lines) as rest:
        explanation = replace(explain_log(rest, rule_paths=rule_paths, failed=True), log=str(log))
    findings = _with_lint([for_a_job(finding) for finding in explanation.findings], lint)
    findings[1:] = [each for each in findings[1:] if not _only_repeats(each, findings[0])]
    return Secrets().hide_in(replace(explanation, findings=tuple(findings)))


def _only_repeats(finding: Finding, first: Finding) -> bool:
    """The runner's summary and stoker's last lines say again that a test failed, and are no second cause."""
    tests = list(filter(None, (first.subject, *first.cases))) if first.subject_type == "test" else []
    repeats = (line.text.startswith("== ") or any(test in line.text for test in tests) for line in finding.evidence)
    return finding.kind == "unknown" and all(repeats)


def for_its_reader(explanation: Explanation, log: Path) -> Explanation:
    """The log of a job is known by its folder."""
    if log.absolute().parent.parts[-2:] != (".stoker", "logs"):
        return explanation
    return replace(explanation, findings=tuple(map(for_a_job, explanation.findings)))


@contextmanager
def _without_lines(log: Path, numbers: set[int]) -> Iterator[Path]:
    """A linter's lines look like a compiler's, and would hide its errors. The other lines keep their numbers."""
    if not numbers:
        yield log
        return
    with log.open("rb") as whole, NamedTemporaryFile(dir=log.parent) as rest:
        rest.writelines(b"\n" if number in numbers else line for number, line in enumerate(whole, 1))
        rest.flush()
        yield Path(rest.name)


@cache
def _advice() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("job_advice.toml").read_text(encoding="utf-8"))


def for_a_job(finding: Finding) -> Finding:
    advice, tables = finding.advice, _advice()
    if finding.kind == "numerical-mismatch" and (bound := re.search(r"\b[ar]tol=[\d.e+-]*\d", advice)):
        advice = f"The error is rounding, most likely: {bound[0]} in the test would do."
    elif finding.kind == "numerical-mismatch" and finding.facts:
        advice = tables["other"]["not-rounding"]
    elif OF_RECIPES.search(advice.replace(finding.subject, "") if len(finding.subject) > 2 else advice):
        by_rule = None if finding.likely else tables["rule"].get(finding.rule or "")
        template = by_rule or tables["kind"].get(finding.kind, tables["kind"]["unknown"])
        advice = fill(template, {"subject": finding.subject or "it"})
    return replace(finding, advice=advice, recipe_line=None, edits=())


def _with_lint(findings: list[Finding], lint: LintReader) -> list[Finding]:
    """Warnings are the cause only if nothing else may be."""
    known = [each for each in findings if each.rule and each.rule != "lint"]
    last = max(lint.own_lines, default=0)
    later = [each for each in findings if each not in known and _is_alarm_after(each, last)]
    remarks = [each for each in lint.remarks if each.check != "clang-diagnostic-error"]
    remarks = [each for each in remarks if each.is_error] or ([] if known or later else remarks)
    if not remarks:
        return findings
    first, checks = remarks[0], {each.check for each in remarks}
    texts = [
        f"{each.file}{f':{each.line}' * bool(each.line)}: {brief(each.message)} [{each.check}]" for each in remarks
    ]
    more = f", and {len(remarks) - 1:,} more" * (len(remarks) > 1)
    advice = FORMATTERS.get(first.check) if len(checks) == 1 else None
    finding = Finding(
        kind="lint",
        subject=first.file,
        subject_type="file",
        summary=texts[0] + more,
        advice=advice or _advice()["kind"]["lint"],
        evidence=tuple(each.said for each in remarks[:SHOWN_REMARKS]),
        facts=tuple(
            text
            for text, each in zip(texts[1:SHOWN_REMARKS], remarks[1:], strict=False)
            if each.file not in each.said.text
        ),
        rule="linters",
    )
    return [*known, finding, *later]


def _is_alarm_after(finding: Finding, number: int) -> bool:
    return any(line.number > number and is_alarming(line.text) and line.text[:3] != "== " for line in finding.evidence)
