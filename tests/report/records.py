"""Made-up runs, and the rules by which GitHub's runner reads what a step prints."""

import re
from urllib.parse import unquote

from msgspec import to_builtins

from stoker.diagnose.explain import explain_log
from stoker.results.blame import FailedTest
from stoker.results.history import Detail, RunFacts, StoredRun, open_history
from stoker.results.trends import trends_of
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.record import RunRecord

HOSTILE = (
    "</title></code></pre></svg></style>\"'><script>document.title='run'</script><img src=x onerror=alert(1)>]]>&lt;"
    "\x1b]0;title\x07\x1b[2J\x9b2J\x00\u202e\udcff\uffff {{ 7 * 7 }} ##[error]legacy %0A::error::a\r::error::b"
    "\n::add-mask::c\n \t::stop-commands::d\n\n```\n# heading [link](https://example.org) @someone"
)


def record_of(outcomes, needs=None, kind="pipeline", title="demo"):
    tasks = tuple(Task(name, tuple((needs or {}).get(name, ()))) for name in outcomes)
    finished = {name: outcome for name, outcome in outcomes.items() if outcome}
    return RunRecord(kind=kind, title=title, began=1e9, cores=2, tasks=tasks, outcomes=finished)


def failed_with(log, text, **fields):
    log.write_bytes(text if isinstance(text, bytes) else text.encode())
    explanation = to_builtins(explain_log(log, failed=True))
    return Outcome("failed", "`make` exited with 2", log=str(log), explanation=explanation, seconds=2, **fields)


def hostile_record(folder, text=HOSTILE):
    """With `text` wherever a name, a log or a message can stand."""
    raw = text.encode(errors="replace") + b"\xff\xfe"
    (folder / "plain.log").write_bytes(b"a.c:1:1: warning: " + raw + b"\n" + raw)
    finding = dict.fromkeys(("subject", "summary", "advice", "recipe_line"), text)
    finding |= {"kind": "compile-error", "evidence": [{"number": 1, "text": text}], "cases": [text], "facts": [text]}
    explanation = {"log": text, "outcome": "failed", "findings": [finding, finding], "differences": [text]}
    tests = {"project": text, "counts": {"failed": 1}, "failed": [text]}
    tests["verdicts"] = [{"id": text, "verdict": "broken", "evidence": text}]
    outcomes = {
        f"{text} 1": Outcome(
            "failed",
            text,
            text,
            str(folder / "gone"),
            text,
            (text,),
            explanation,
            tests,
            (FailedTest(text, evidence=text, message=text, cases=(text,)),),
            0,
            1,
            text,
        ),
        f"{text} 2": Outcome("failed", text, log=str(folder / "plain.log"), seconds=1),
        f"{text} 3": Outcome("skipped", text),
        f"{text} 4": Outcome("cached", text),
    }
    return record_of(outcomes, {f"{text} 3": [f"{text} 1"]}, title=text)


def trends_with(file, prefix=""):
    """Twelve versions, with a test of each kind."""
    with open_history(file, create=True) as history:
        for n in range(12):
            times = {"steady": 2 + n % 3 / 10, "slows": 0.9 if n >= 8 else 0.1, "spikes": 0.8 if n == 11 else 0.1}
            details = ({"flips": Detail(2, 1)} if n % 3 == 0 else {}) | ({"breaks": Detail(3, 3)} if n > 9 else {})
            passed = [name for name in (*times, "flips", "breaks") if name not in details]
            named = ({prefix + name: value for name, value in each.items()} for each in (details, times))
            facts = RunFacts(str(n), f"{prefix}unit", f"{prefix}v{n}", {}, n)
            history.add([StoredRun(facts, [prefix + name for name in passed], *named)])
        return trends_of(history, history.projects(), None, 30)


def workflow_commands(output):
    """(name, properties, message) of each line that the runner would obey."""
    commands = []
    for line in re.split(r"\r\n?|\n", output):
        if found := re.match(r"\s*::(\S*?)(?: (.*?))?::(.*)", line):
            pairs = (pair.split("=", 1) for pair in (found[2] or "").split(",") if "=" in pair)
            commands.append((found[1], {key: unquote(value) for key, value in pairs}, unquote(found[3])))
        elif found := re.search(r"##\[(.*?)](.*)", line):
            commands.append((found[1], {}, found[2]))
    return commands
