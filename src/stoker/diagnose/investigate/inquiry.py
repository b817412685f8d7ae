"""Put each finding to the investigations, which confirm it, add to it, or name the cause behind it."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from stoker.diagnose.facts import BuildFacts
from stoker.diagnose.investigate.case import Case
from stoker.diagnose.investigate.headers import host_header
from stoker.diagnose.investigate.libraries import undefined_symbol
from stoker.diagnose.investigate.providers import who_provides
from stoker.diagnose.investigate.python import undeclared_package
from stoker.diagnose.investigate.toolchain import for_the_toolchain
from stoker.diagnose.model import Finding, Line
from stoker.diagnose.rulebook import Rulebook

INVESTIGATIONS = (undefined_symbol, who_provides, host_header, undeclared_package)
INVESTIGATED = 2
KILLED = (-9, 137)


def investigate(
    findings: Sequence[Finding], facts: BuildFacts, output: Sequence[Line], book: Rulebook
) -> list[Finding]:
    case = Case(facts, output, book)
    results = list(findings)
    for index, finding in enumerate(findings[:INVESTIGATED]):
        for investigation in INVESTIGATIONS:
            with suppress(OSError):  # an unreadable folder must not cost the user the explanation
                finding = investigation(finding, case)
        results[index] = finding
    return [for_the_toolchain(finding, case) for finding in _with_memory(results, case)]


def _with_memory(findings: list[Finding], case: Case) -> list[Finding]:
    """Other builds may share the control group, so a kill explains only a failure with no clear cause of its own."""
    facts = case.facts
    known = [f"the build's peak memory was {facts.peak_memory / 2**30:.1f} GiB"] if facts.peak_memory else []
    if facts.oom_kills:
        known.insert(0, f"the kernel killed {facts.oom_kills} process(es) for lack of memory during the build")
    first, *rest = findings
    if first.kind == "out-of-memory":
        return [replace(first, likely=first.likely and not facts.oom_kills, facts=(*first.facts, *known)), *rest]
    killed = facts.exit_code in KILLED and first.kind != "timeout"
    if not killed and not (facts.oom_kills and first.kind in ("unknown", "compiler-bug", "test-failure")):
        return [replace(first, facts=(*first.facts, *known)), *rest] if facts.oom_kills else findings
    memory = Finding(
        kind="out-of-memory",
        subject="memory",
        summary="the command was killed" if killed else "a process of the build was killed for memory",
        advice=case.book.advice["out-of-memory"],
        recipe_line="maxparallel = 4",
        evidence=first.evidence,
        likely=not (killed and facts.oom_kills),
        facts=tuple(known),
    )
    return [memory, *(rest if first.kind == "unknown" else findings)]
