"""Jobs that watching would break."""

import sys

import pytest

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


def test_a_job_that_calls_one_later_starts_again_without_its_new_files_and_only_once(checkout):
    checkout.write(
        "[jobs.a]\nrun = 'ran; make'", {"Makefile": "all:\n\tmkdir new; echo 1 >> new/f\n\tproot\n\tmv new ../$(N)"}
    )
    program(checkout.folder / "bin/proot", "true")
    assert [checkout.ran(N="first"), checkout.ran(N="second")] == [["a", "a"], ["a"]]
    assert (checkout.folder / "first/f").read_text() == "1\n"


@pytest.mark.parametrize("notes", ["notes", "../notes"])
def test_a_second_start_spares_the_only_copy_of_a_file(checkout, notes):
    checkout.write("[jobs.a]\nrun = 'sh script'", {"script": f"cp {notes} copy && rm {notes}; proot", notes: "mine"})
    program(checkout.folder / "bin/proot", "true")
    assert checkout.states() == {"a": "passed"}
    assert (checkout.root / "copy").read_text() == "mine"
