"""From a log to its explanation. This is the place to start reading."""

from collections.abc import Sequence
from pathlib import Path

from stoker.diagnose import annotations
from stoker.diagnose.conclude import Conclusion
from stoker.diagnose.facts import BuildFacts
from stoker.diagnose.model import Explanation, Outcome
from stoker.diagnose.rank import Ranking
from stoker.diagnose.rulebook import Rulebook, load_rules
from stoker.diagnose.scan import Scan, scan
from stoker.diagnose.structure import read_output
from stoker.diagnose.text import Stretch
from stoker.system.logs import LogSource
from stoker.system.secrets import Secrets


def explain_log(
    path: Path | str,
    facts: BuildFacts | None = None,
    *,
    rule_paths: Sequence[Path] = (),
    good: Path | str | None = None,
    failed: bool = False,
) -> Explanation:
    """Explain a log; "-" is standard input.

    `good` is the log of a run that worked. `failed` says that this one did not, whatever the log says.
    `facts` say so too.
    """
    book = load_rules(rule_paths)
    source = LogSource(path)
    scanned = scan(source, book, with_settings=good is not None)
    if page := _run_page(source, scanned):
        return Secrets().hide_in(page)
    timeline = scanned.timeline
    ranking = Ranking(timeline, timeline.suspect(), scanned.last_line)
    survived, differences = _compare(good, scanned, ranking, book) if good is not None else (set(), ())
    conclusion = Conclusion(ranking, book, survived)
    outcome = "failed" if failed or facts else _outcome(scanned, conclusion)
    findings = conclusion.findings() if outcome == "failed" else []
    if facts:
        from stoker.diagnose.investigate.inquiry import investigate

        findings = investigate(findings, facts, read_output(conclusion.output), book)
    if timeline.unended and not (timeline.failures or facts or timeline.outcome == "failed"):
        scanned.notes.append(
            "the log stops before the run's end: it is cut off, or the run was killed or still goes on"
        )
    explanation = Explanation(
        log=source.name,
        outcome=outcome,
        findings=tuple(findings),
        warnings=scanned.warnings.groups(),
        failed_command=(facts and facts.command) or (conclusion.failed_command() if findings else None),
        differences=(*(facts.differences if facts else ()), *differences),
        notes=tuple(scanned.notes),
    )
    return Secrets().hide_in(explanation)


def _outcome(scanned: Scan, conclusion: Conclusion) -> Outcome:
    timeline = scanned.timeline
    if timeline.failures or timeline.outcome == "failed":
        return "failed"
    if conclusion.looks_failed() or (timeline.unended and timeline.outcome != "succeeded"):
        return "failed"
    return timeline.outcome


def _run_page(source: LogSource, scanned: Scan) -> Explanation | None:
    if scanned.timeline.frames or scanned.last_line > annotations.LONGEST_PAGE:
        return None
    text = Stretch(1, b"".join(block.data for block in scanned.timeline.blocks))
    if annotations.HEADING not in text.data or (page := annotations.read_annotations(text.lines())) is None:
        return None
    errors, warnings = page
    findings = tuple(annotations.findings_of(errors))
    outcome: Outcome = "failed" if findings else "unknown"
    return Explanation(log=source.name, outcome=outcome, findings=findings, warnings=warnings.groups())


def _compare(good: Path | str, scanned: Scan, ranking: Ranking, book: Rulebook) -> tuple[set[int], tuple[str, ...]]:
    """The lines that the good run printed too, and how its settings differ."""
    from stoker.diagnose.compare import also_in, differences

    settings = scan(LogSource(good), book, with_settings=True).settings
    lines = [*(hit.line for hit, _ in ranking.hits), *read_output(ranking.suspect.output())]
    return also_in(good, lines), differences(settings, scanned.settings)
