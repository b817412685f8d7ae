"""CPU time and size of each report, for a made-up run of 5,000 tasks with a log of 200 lines each."""

import random
import tempfile
import time
from pathlib import Path

from stoker.report.failures import failures
from stoker.report.github import step_summary
from stoker.report.html.page import html_page
from stoker.report.junit import junit_xml
from stoker.report.style import printable
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.record import RunRecord

TASKS = 5000
LOG = ("gcc -O2 -c a.c -o a.o\n" * 19 + "a.c:1:1: warning: unused variable 'n' [-Wunused-variable]\n") * 10


def made_up_run(folder: Path) -> RunRecord:
    dice, tasks, outcomes = random.Random(1), [], {}
    for number in range(TASKS):
        needs = tuple(task.name for task in dice.sample(tasks, min(number, 5)))
        tasks.append(Task(f"package-{number}/1.0", needs))
        (log := folder / str(number)).write_text(LOG)
        started = max((outcomes[need].started + outcomes[need].seconds for need in needs), default=0)
        state, cause = ("failed", f"cause {number}") if number % 100 == 99 else ("passed", "")
        outcomes[tasks[-1].name] = Outcome(state, cause, log=str(log), started=started, seconds=dice.uniform(1, 300))
    return RunRecord(kind="build", title="a large build", began=0, cores=64, tasks=tuple(tasks), outcomes=outcomes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record = made_up_run(Path(scratch))
        writers = {
            "page": lambda: html_page(record, None, printable),
            "JUnit": lambda: junit_xml(record, printable),
            "step summary": lambda: step_summary(record, failures(record)),
        }
        for name, write in writers.items():
            began = time.process_time()
            size = len(write())
            print(f"{name}: {time.process_time() - began:.2f} s, {size / 1e6:.1f} MB")
