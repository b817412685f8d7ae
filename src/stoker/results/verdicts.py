"""What a test's history says: stable, flaky, machine-specific, a regression, broken, or too little to tell."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

import msgspec

from stoker.results.bounds import Proposal, propose_bound
from stoker.results.bursts import blamed_spells, chance_of_burst, is_like_a_burst, keeps_flipping, spells
from stoker.results.evidence import Cell, Evidence, Passes, describe, gather
from stoker.results.families import families
from stoker.results.history import History
from stoker.results.lineage import Ancestry
from stoker.results.machine_fault import find_machine_fault
from stoker.results.proof import CHANCE_IF_FLAKY, runs_missing, totals
from stoker.results.rates import Rate, chance_of_streak, counted, failure_rate

Kind = Literal["regression", "broken", "machine-specific", "flaky", "undecided", "stable"]
KINDS: tuple[Kind, ...] = ("regression", "broken", "machine-specific", "flaky", "undecided", "stable")
# Failures on the newest revision that flakiness explains less often than this may be a regression.
SUSPICIOUS_STREAK = 0.2
PASSES_AFTER_A_FIX, PASSES_AFTER_A_LONE_FAILURE = 3, 20


class Verdict(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    verdict: Kind
    evidence: str
    project: str = ""
    rate: Rate | None = None
    flaky_before: bool | None = None
    fact: str | None = None
    revision: str | None = None
    bound: Proposal | None = None


def history_verdicts(
    history: History, projects: Iterable[str] | None = None, ancestry: Ancestry | None = None
) -> list[Verdict]:
    """The most urgent first. With `projects` come those that tests have moved to or from."""
    verdicts: list[Verdict] = []
    for family in families(history, history.projects() if projects is None else projects):
        for names, project, evidence in gather(history, family, ancestry):
            verdict = _always_passed(evidence) if isinstance(evidence, Passes) else decide(evidence)
            verdicts.extend(msgspec.structs.replace(verdict, id=name, project=project) for name in names)
    return sorted(verdicts, key=lambda verdict: (KINDS.index(verdict.verdict), verdict.project, verdict.id))


def decide(evidence: Evidence) -> Verdict:
    """A fault that blame has proven, and that was mended since, says nothing about the test."""
    blamed = blamed_spells(evidence.cells)
    latest = {cell.machine: cell for cell in evidence.cells} if blamed else {}
    mended = [spell for spell in blamed if latest[spell[-1].machine] is not spell[-1]]
    if not mended:
        return _decide(evidence)
    cells = [cell for cell in evidence.cells if not any(cell in spell for spell in mended)]
    failing = {cell.revision for cell in cells if cell.failures or cell.retries}
    verdict = _decide(evidence._replace(cells=cells, details=[each for each in evidence.details if each[0] in failing]))
    text = f"{verdict.evidence} A change had broken it on {_span(evidence, mended[-1])}."
    return msgspec.structs.replace(verdict, evidence=text) if verdict.verdict == "stable" else verdict


def _decide(evidence: Evidence) -> Verdict:
    cells = evidence.cells
    if not any(detail.failures for _, detail in evidence.details):
        return _always_passed(Passes(_runs(cells), len({cell.revision for cell in cells})))
    last_pass = next((cell.revision for cell in reversed(cells) if cell.passes), None)
    if last_pass is None:
        verdict = _never_passed(evidence)
    else:
        before = [cell for cell in cells if cell.revision <= last_pass]
        streak = cells[len(before) :]
        verdict = (
            _regression(evidence, before, streak)
            or _machine_specific(evidence)
            or _blamed_regression(evidence, last_pass)
            or _failing_now(evidence, before, streak)
            or _flaky(evidence)
            or _flipping(evidence)
            or _failed_earlier(evidence)
        )
    return verdict if verdict.verdict == "stable" else _with_numerics(verdict, evidence)


def _always_passed(passes: Passes) -> Verdict:
    return Verdict("", "stable", f"Passed in {counted(passes.runs, 'run')} on {counted(passes.revisions, 'revision')}.")


def _runs(cells: Sequence[Cell]) -> int:
    return sum([cell.runs for cell in cells])


def _span(evidence: Evidence, cells: Sequence[Cell]) -> str:
    first, last = evidence.revisions[cells[0].revision], evidence.revisions[cells[-1].revision]
    return f"revision {first}" if first == last else f"revisions {first} to {last}"


def _place(evidence: Evidence, revision: int, cell: Cell) -> str:
    return f"revision {evidence.revisions[revision]}" + (f" with {describe(cell.machine)}" if cell.machine else "")


def _failed(evidence: Evidence, cells: Sequence[Cell]) -> str:
    retries = sum(cell.retries for cell in cells)
    reruns = f" (and {counted(retries, 'rerun')})" if retries else ""
    return f"{counted(_runs(cells), 'run')}{reruns} on {_span(evidence, cells)}"


def _never_passed(evidence: Evidence) -> Verdict:
    failed = f"Has never passed: failed in {_failed(evidence, evidence.cells)}."
    if not blamed_spells(evidence.cells) and (missing := runs_missing(evidence.cells)):
        last = evidence.cells[-1]
        advice = f"Run it {counted(missing, 'more time')}, in separate runs, on {_place(evidence, last.revision, last)}"
        return Verdict("", "undecided", f"{failed} {advice}: one pass makes it flaky, none makes it broken.")
    return Verdict("", "broken", failed)


def _on_proven_machines(before: Sequence[Cell], streak: Sequence[Cell]) -> tuple[list[Cell], list[Cell]]:
    """(before, streak) on the machines that once passed and now fail: elsewhere the machine may be the cause."""
    shared = {cell.machine for cell in streak} & {cell.machine for cell in before if cell.passes}
    return [cell for cell in before if cell.machine in shared], [cell for cell in streak if cell.machine in shared]


def _regression(evidence: Evidence, before: Sequence[Cell], streak: Sequence[Cell]) -> Verdict | None:
    if not streak:
        return None
    earlier, failing = _on_proven_machines(before, streak)
    # Whole revisions that failed in the past were other regressions, and say nothing about flakiness.
    if not any(cell.passes and cell.failures for cell in earlier) and _episodes(earlier) <= 2:
        earlier = [cell for cell in earlier if cell.passes]
    elif is_like_a_burst(failing, earlier):
        return None
    # A machine that was failing already, while others passed, adds nothing.
    already = {machine for machine, cell in {c.machine: c for c in before}.items() if not cell.passes}
    if not failing or runs_missing(failing, earlier) or all(cell.machine in already for cell in failing):
        return None
    revision = evidence.revisions[streak[0].revision]
    passed = f"Passed until revision {evidence.revisions[before[-1].revision]}"
    text = f"{passed}, and fails since revision {revision}: {_failed(evidence, streak)}."
    return Verdict("", "regression", text, revision=revision)


def _blamed_regression(evidence: Evidence, last_pass: int) -> Verdict | None:
    """The experiment has ruled out bad luck and the machine."""
    spell = next((each for each in blamed_spells(evidence.cells) if each[-1].revision >= last_pass), None)
    if spell is None:
        return None
    revision = evidence.revisions[next(cell.revision for cell in spell if cell.is_blamed)]
    text = f"The change of revision {revision} broke it: failed in {_failed(evidence, spell)}."
    return Verdict("", "regression", text, revision=revision)


def _episodes(cells: Sequence[Cell]) -> int:
    passing = {cell.revision for cell in cells if cell.passes}
    revisions = [None, *dict.fromkeys(cell.revision for cell in cells)]
    return sum((a is None or a in passing) and b not in passing for a, b in pairwise(revisions))


def _machine_specific(evidence: Evidence) -> Verdict | None:
    fault = find_machine_fault(evidence.cells)
    if fault is None:
        return None
    passes = sum(cell.runs - cell.failed_runs for cell in fault.elsewhere)
    text = f"Fails where {fault.fact}: {_failed(evidence, fault.failing)}."
    text += f" Elsewhere it passed {passes:,} of {counted(_runs(fault.elsewhere), 'run')}."
    machines = {cell.machine for cell in fault.failing}
    if passed := [cell for cell in fault.earlier if cell.passes and cell.machine in machines]:
        text += f" It passed there until revision {evidence.revisions[passed[-1].revision]}."
    if fault.also:
        text += (
            f" Those machines also have {'; '.join(fault.also)}, so a run that separates these facts would tell more."
        )
    return Verdict("", "machine-specific", text, fact=fault.fact)


def _failing_now(evidence: Evidence, before: Sequence[Cell], streak: Sequence[Cell]) -> Verdict | None:
    """The newest revisions only fail, but not often enough for a regression."""
    if not streak:
        return None
    earlier, failing = _on_proven_machines(before, streak)
    was_flaky = any(cell.passes and cell.failures for cell in before) or keeps_flipping(before, evidence.revisions)
    if (
        was_flaky
        and max(chance_of_streak(_runs(streak), *totals(before)), chance_of_burst(streak, before)) >= SUSPICIOUS_STREAK
    ):
        return None
    last, good = streak[-1], next(cell for cell in reversed(before) if cell.passes)
    text = f"Passed until revision {evidence.revisions[good.revision]}, then failed in {_failed(evidence, streak)}."
    text += " It was flaky before." if was_flaky else ""
    if failing:
        times = counted(runs_missing(failing, earlier) or 1, "more time")
        text += f" Run it {times}, in separate runs, on {_place(evidence, last.revision, failing[-1])}:"
        text += " one pass makes it flaky, none makes it a regression."
    else:
        text += f" The machine changed too. Run {_place(evidence, last.revision, good)},"
        text += f" or {_place(evidence, good.revision, last)}, to tell which is the cause."
    return Verdict("", "undecided", text, flaky_before=was_flaky)


def _flaky(evidence: Evidence) -> Verdict | None:
    mixed = [cell for cell in evidence.cells if cell.failures and cell.passes]
    if not mixed:
        return None
    # Machines on which it never passes would inflate the rate.
    passing = {cell.machine for cell in evidence.cells if cell.passes}
    cells = [cell for cell in evidence.cells if cell.machine in passing]
    last_failure = next(cell.revision for cell in reversed(evidence.cells) if cell.failures)
    quiet = [cell for cell in cells if cell.revision > last_failure]
    failures, trials = totals(cells)
    if quiet and (1 - totals(quiet)[1] / trials) ** failures < CHANCE_IF_FLAKY:
        text = f"Passed in {counted(_runs(quiet), 'run')} on {_span(evidence, quiet)}."
        return Verdict("", "stable", f"{text} It was flaky before, on {_span(evidence, mixed)}.", flaky_before=True)
    current = _latest_spell(cells)
    failures, trials = totals(current)
    if failures == trials:  # it passed only in reruns
        retries = sum(cell.retries for cell in current)
        failures, trials = trials + retries - sum(cell.runs - cell.failed_runs for cell in current), trials + retries
    rate = failure_rate(failures, trials)
    text = f"Passed and failed on {_place(evidence, mixed[-1].revision, mixed[-1])}."
    text += f" Failed {failures:,} of {counted(trials, 'time')} on {_span(evidence, current)}: {rate}."
    old = [cell for cell in mixed if cell.revision < current[0].revision]
    earlier = old or [cell for cell in mixed if cell.revision < mixed[-1].revision]
    if earlier:
        text += f" It was flaky before, on {_span(evidence, earlier)}{', and then steady for a while' if old else ''}."
    else:
        text += " It was not seen to be flaky on any earlier revision."
    return Verdict("", "flaky", text, rate=rate, flaky_before=bool(earlier))


def _flipping(evidence: Evidence) -> Verdict | None:
    """It was never rerun to a pass, but its failures come and go too often for faults and fixes."""
    passing = {cell.machine for cell in evidence.cells if cell.passes}
    cells = [cell for cell in evidence.cells if cell.machine in passing]
    if not keeps_flipping(cells, evidence.revisions):
        return None
    failures, trials = totals(cells)
    last_failure = next(cell.revision for cell in reversed(cells) if cell.failures)
    quiet = [cell for cell in cells if cell.revision > last_failure]
    if quiet and (1 - totals(quiet)[1] / trials) ** failures < CHANCE_IF_FLAKY:
        text = f"Passed in {counted(_runs(quiet), 'run')} on {_span(evidence, quiet)}. It was flaky before."
        return Verdict("", "stable", text, flaky_before=True)
    rate = failure_rate(failures, trials)
    text = f"Went from failing to passing {counted(len(spells(cells)), 'time')} on {_span(evidence, cells)}."
    return Verdict("", "flaky", f"{text} Failed {failures:,} of {counted(trials, 'time')}: {rate}.", rate=rate)


def _latest_spell(cells: Sequence[Cell]) -> Sequence[Cell]:
    """The cells after the last stretch of passes that is too long to be chance."""
    failures, trials = totals(cells)
    start = passes = 0
    for cell in cells:
        if not cell.failures:
            passes += cell.trials
            continue
        if failures * (1 - passes / trials) ** failures < CHANCE_IF_FLAKY:
            start = cell.revision
        passes = 0
    return [cell for cell in cells if cell.revision >= start]


def _failed_earlier(evidence: Evidence) -> Verdict:
    """It has failed and passed, but never both on one revision and one kind of machine."""
    failing = [cell for cell in evidence.cells if cell.failures]
    last, machines = failing[-1], {cell.machine for cell in failing}
    since = [cell for cell in evidence.cells if cell.revision > last.revision and cell.machine in machines]
    on_those = [cell for cell in evidence.cells if cell.machine in machines]
    one_fault = not runs_missing(failing) and _episodes(on_those) <= 1
    needed = PASSES_AFTER_A_FIX if one_fault else PASSES_AFTER_A_LONE_FAILURE * min(len(failing), 10)
    if _runs(since) >= needed:
        text = f"Passed in {counted(_runs(since), 'run')} on {_span(evidence, since)}."
        return Verdict("", "stable", f"{text} Before that it failed in {_failed(evidence, failing)}.")
    text = f"Failed in {_failed(evidence, failing)}, and passed on other revisions or machines."
    times = counted(runs_missing([last]) or PASSES_AFTER_A_FIX, "more time")
    if since and one_fault:
        text += f" It may be fixed: {counted(needed - _runs(since), 'more passing run')} would show it."
    elif (good := next(cell for cell in reversed(evidence.cells) if cell.passes)).machine != last.machine:
        text += f" Run it {times} each on {_place(evidence, last.revision, last)}"
        text += f" and with {describe(good.machine)}, to tell a fault of the machine from flakiness."
    else:
        text += f" Run it {times} on {_place(evidence, last.revision, last)}: one pass makes it flaky."
    if since and not one_fault:
        text += f" It has passed in {counted(_runs(since), 'run')} since, and counts as stable after {needed}."
    return Verdict("", "undecided", text)


def _with_numerics(verdict: Verdict, evidence: Evidence) -> Verdict:
    if proposal := propose_bound(evidence):
        return msgspec.structs.replace(verdict, evidence=f"{verdict.evidence} {proposal}", bound=proposal)
    numeric = next((d.numeric for _, d in reversed(evidence.details) if d.numeric not in (None, "tolerance")), None)
    if numeric is None:
        return verdict
    text = f"{verdict.evidence} Its numbers were judged `{numeric}`, so do not loosen a bound for it."
    return msgspec.structs.replace(verdict, evidence=text)
