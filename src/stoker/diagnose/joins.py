"""Hold a finding against the rest of the log before it gives advice."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from msgspec.structs import replace

from stoker.diagnose.describe import distinct, fill, filled_edits
from stoker.diagnose.model import Finding, Line
from stoker.diagnose.rulebook import Join, Rulebook, compiled
from stoker.diagnose.standing import COMMAND
from stoker.diagnose.text import Stretch, clean, without_escapes

MOST_MENTIONS = 400
LONGEST_COMMAND = 20_000
FLAG = r"(?<=')-(?:include \S+?|[fWD]\S+?|std=\S+?)(?=')"
OPTIONS = {"'pic': True": "-fPIC", "'cstd': 'gnu17'": "-std=gnu17"}
BUILT_FILE = r"([\w+-]+)\.(?:c|cc|cpp|cxx|[fF]\d*|o)\b"
JOBS = r"(?:make|ninja|cmake)\b.* (?:-j|--parallel|--jobs=?) ?(\d+)\b"
FEW_JOBS = 4


def joined(finding: Finding, log: Stretch, command: str | None, book: Rulebook) -> Finding:
    """`log` is the last few megabytes up to the failure."""
    if not finding.evidence:
        return finding
    for join in book.join:
        if (finding.rule in join.of or finding.kind in join.of) and (found := _apply(join, finding, log, book)):
            finding = found
            break
    return _unless_few_jobs(_unless_followed(finding, log, book), command)


def _mentions(log: Stretch, words: str) -> Iterator[Line]:
    """The lines that hold the words, the last first."""
    data, needle = log.data, words.encode()
    end, number = len(data), log.first_line + data.count(b"\n")
    while needle and (place := data.rfind(needle, 0, end)) >= 0:
        left = data.rfind(b"\n", 0, place) + 1
        number -= data.count(b"\n", left, end)
        line = data[max(left, place - LONGEST_COMMAND) : place + LONGEST_COMMAND].partition(b"\n")[0]
        yield Line(number, clean(without_escapes(line)))
        end = left


def _elsewhere(join: Join, finding: Finding, log: Stretch) -> tuple[Line, dict[str, str]] | None:
    expression = compiled(join.elsewhere.replace("{subject}", re.escape(finding.subject)))
    mentions = (
        islice(_mentions(log, words.replace("{subject}", finding.subject)), MOST_MENTIONS) for words in join.text
    )
    for line in chain(finding.evidence[1:], *mentions):
        if found := expression.search(line.text.lstrip()):
            return line, {name: value for name, value in found.groupdict().items() if value}
    return None


def _apply(join: Join, finding: Finding, log: Stretch, book: Rulebook) -> Finding | None:
    first = finding.evidence[0]
    groups = join.search(first.text.lstrip())
    if groups is None or not compiled(join.about).search(finding.subject):
        return None
    evidence = finding.evidence
    if join.elsewhere:
        if not (other := _elsewhere(join, finding, log)):
            return None
        evidence, groups = distinct([first, other[0], *evidence]), other[1] | groups
    values = {"subject": finding.subject, "line": first.text} | groups
    kind = join.kind or finding.kind
    edits = book.edits.get(join.id, None if kind == finding.kind or join.likely else book.edits.get(kind, []))
    return replace(
        finding,
        kind=kind,
        subject=values["subject"],
        summary=fill(join.summary, values) or finding.summary,
        advice=fill(join.advice, values),
        recipe_line=finding.recipe_line if join.recipe is None else fill(join.recipe, values) or None,
        likely=finding.likely or join.likely,
        evidence=evidence,
        edits=finding.edits if edits is None else filled_edits(edits, values),
    )


def _unless_followed(finding: Finding, log: Stretch, book: Rulebook) -> Finding:
    """A flag that the build already had is no advice."""
    recipe = finding.recipe_line or ""
    flag = next((flag for option, flag in OPTIONS.items() if option in recipe), None)
    flag = flag or next(iter(re.findall(FLAG, recipe)), None)
    if not flag or not recipe.startswith("toolchainopts"):
        return finding
    has_flag = compiled(rf"""[\s'"=]{re.escape(flag)}(?![\w=+-])""").search
    command = _compile_command(finding, log)
    if command and has_flag(command.text):
        advice = f"It was compiled with {flag} already, and that did not help. {book.advice['compile-error']}"
        return replace(
            finding, advice=advice, recipe_line=None, likely=True, evidence=distinct([*finding.evidence, command])
        )
    settings = (
        line for line in islice(_mentions(log, flag), MOST_MENTIONS) if re.match(r"export \w*FLAGS=", line.text)
    )
    if not any(has_flag(line.text) for line in settings):
        return finding
    if finding.kind == "missing-pic" and not command:
        advice = (
            f"This build has {flag} already. Rebuild {finding.subject} with it, in the recipe that provides that file."
        )
    else:
        advice = (
            f"{flag} is among this build's flags already, {'but does not' if command else 'so check that it does'} "
            "reach the compiler. Pass the flags in `buildopts` or `configopts`, or patch the code."
        )
    return replace(finding, advice=advice, recipe_line=None)


def _compile_command(finding: Finding, log: Stretch) -> Line | None:
    """The command that compiled the file which the finding's lines name."""
    names = (re.search(BUILT_FILE, line.text) for line in finding.evidence[:2])
    stem = next((name[1] for name in names if name), None)
    if stem is None:
        return None
    source = compiled(rf"[\s/]{re.escape(stem)}\.(?:c|cc|cpp|cxx|[fF]\d*)(?:\s|$)")
    lines = islice(_mentions(log, f"{stem}."), MOST_MENTIONS)
    return next(
        (line for line in lines if source.search(line.text) and compiled(COMMAND).match(line.text.lstrip())), None
    )


def _unless_few_jobs(finding: Finding, command: str | None) -> Finding:
    jobs = re.search(JOBS, command or "")
    if not jobs or not (finding.recipe_line or "").startswith("maxparallel"):
        return finding
    if finding.kind == "out-of-memory" and int(jobs[1]) <= FEW_JOBS:
        if jobs[1] != "1":
            return replace(finding, recipe_line="maxparallel = 1")
        advice = "It ran one job at a time already. Give the job more memory, or compile with less optimisation."
        return replace(finding, advice=advice, recipe_line=None)
    if finding.kind == "parallel-build-race" and jobs[1] == "1":
        summary = f"{finding.subject or 'a file'} is missing or broken, although the build ran one job at a time"
        advice = "An earlier step did not make it, or the makefile has its targets in the wrong order."
        return replace(
            finding, kind="unknown", summary=summary, advice=advice, recipe_line=None, likely=False, edits=()
        )
    return finding
