"""Explain the log of a pipeline's job. Its reader owns the code, and has no recipe to edit."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from stoker.diagnose.describe import brief, fill
from stoker.diagnose.explain import explain_log
from stoker.diagnose.linters import LintReader, read_lint
from stoker.diagnose.model import Explanation, Finding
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
    explanation = explain_log(log, rule_paths=rule_paths, failed=True)
    findings = _with_lint([for_a_job(finding) for finding in explanation.findings], read_lint(log))
    return Secrets().hide_in(replace(explanation, findings=tuple(findings)))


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
    """A linter's lines look like a compiler's, or like nothing that a rule knows."""
    others = [each for each in findings if lint.own_lines.isdisjoint(each.lines[:1])]
    remarks = [each for each in lint.remarks if each.check != "clang-diagnostic-error"]
    remarks = [each for each in remarks if each.is_error] or (remarks if not others else [])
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
    known = [each for each in others if each.rule and each.rule != "lint"]
    last = max(lint.own_lines, default=0)
    return [*known, finding, *(each for each in others if not each.rule and min(each.lines, default=0) > last)]
