"""Jobs that watching would break."""

import sys

from tests.ci.conftest import program

UNDER_A_TIMER = """
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
open("../a", "w").close()
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
try:
    for _ in range(3000):
        os.rename("../a", "../a")
finally:
    signal.setitimer(signal.ITIMER_REAL, 0)
"""


def test_a_program_that_takes_many_signals_passes(checkout):
    checkout.write(f"[jobs.a]\nrun = '{sys.executable} timer.py'", {"timer.py": UNDER_A_TIMER})
    assert checkout.states() == {"a": "passed"}


def test_a_job_that_fails_unwatched_too_stays_failed(checkout):
    checkout.write("[jobs.a]\nrun = 'echo Interrupted system call; false'")
    assert checkout.states(status=1) == {"a": "failed"}


def test_a_script_that_names_an_unwatchable_program_starts_once(checkout):
    checkout.write("[jobs.a]\nrun = 'ran; mkdir once && A=1 proot'")
    program(checkout.folder / "bin/proot", "true")
    assert checkout.ran() == ["a"]
