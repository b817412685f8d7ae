import random

import pytest

from benchmarks.results_simulation import simulate
from stoker.results.history import open_history, stored_run
from stoker.results.model import Bound, Numeric, Report, Result
from stoker.results.verdicts import history_verdicts

RESULTS = {
    "P": Result("t", "passed"),
    "F": Result("t", "failed", None, 1, 1),
    "R": Result("t", "failed", None, 4, 4),  # failed, and so did three reruns
    "B": Result("t", "failed", None, 3, 3),  # failed, and was blamed on the change
    "K": Result("t", "flaky", None, 2, 1),
}
MACHINES = {
    "a": {"cpu": "zen2", "gpu": "none"},
    "b": {"cpu": "icelake", "gpu": "none"},
    "c": {"cpu": "zen2", "gpu": "A100"},
    "d": {"cpu": "icelake", "gpu": "A100"},
    "e": {"cpu": "zen3", "gpu": "none"},
}


@pytest.fixture
def verdicts_of(tmp_path):
    def decide(runs):
        with open_history(tmp_path / "h.db", create=True) as history:
            for revision, machine, report in runs:
                history.add([stored_run(report, "", revision, machine, None)])
                if report.tests == (RESULTS["B"],):
                    history.blame("", "", revision, {"t"})
            return history_verdicts(history)

    return decide


def runs_of(story):
    """Revisions are parted by "|". A small letter picks the machine; a capital is one run."""
    for number, revision in enumerate(story.split("|"), 1):
        machine = "a"
        for letter in revision:
            if letter in MACHINES:
                machine = letter
            else:
                yield f"r{number}", MACHINES[machine], Report("junit", True, (RESULTS[letter],))


@pytest.mark.parametrize(
    ("story", "verdict", "words"),
    [
        ("P|PP", "stable", "3 runs on 2 revisions"),
        ("P|B", "regression", "The change of revision r2 broke it"),
        ("B", "broken", "Has never passed"),
        ("PK|P|B|F", "regression", "r3"),
        ("bP|aBbP", "regression", "The change of revision r2 broke it"),
        ("P|BP", "flaky", "Passed and failed on revision r2"),
        ("P|B|P|B|P|B|P|B|P|B|P|B|P|B|P|B|F|P", "stable", "A change had broken it on revisions r16 to r17"),
        ("P|P|FF|PPPPP", "undecided", "passed in 5 runs since, and counts as stable after 20"),
        ("PbP|PbP|PbF|PbF|PbF", "machine-specific", "It passed there until revision r2"),
        ("PPP|FFFFF|PPP", "stable", "Before that it failed in 5 runs on revision r2"),
        ("KPFPKF|" + "P" * 60, "stable", "flaky before"),
        ("PPFP", "flaky", "25% (95% interval 4.6% to 70%)"),
        ("K", "flaky", "1 of 2 times"),
        ("PFP|PPP|PKP", "flaky", "flaky before, on revision r1"),
        ("PFPFPF|F", "flaky", "not seen to be flaky"),
        ("PFFPFFKP|" + "P" * 80 + "|PKFP", "flaky", "then steady for a while"),
        ("P|P|P|F|F|F", "regression", "fails since revision r4"),
        ("PPPPP|FFFFF", "regression", "fails since revision r2"),
        ("PPPPPPPPPK|PPPPP|FFFFFF", "regression", "fails since revision r3"),
        ("PPP|FFF|FFF|PPP|FF|F", "regression", "fails since revision r5"),
        ("aFFFbPPP|aFFFbPPP|aFFFbFFF|bFF", "regression", "fails since revision r3"),
        ("aFFFcFFbPPPdPP", "machine-specific", "Fails where cpu=zen2:"),
        ("aPPbPPcFFdFF", "machine-specific", "Fails where gpu=A100:"),
        ("aPPbPP|aFFbPP|aFFbPP|aF", "machine-specific", "revisions r2 to r4"),
        ("aFFFeFFFbPPP", "machine-specific", "cpu=zen2 or cpu=zen3"),
        ("aPPPbPPPcFFFFFdPPP", "machine-specific", "cpu=zen2 and gpu=A100"),
        ("aFFFFFdPPPPP", "machine-specific", "also have gpu=none"),
        ("F|F|F", "broken", "never passed"),
        ("FFFFF", "broken", "never passed"),
        ("R", "undecided", "Run it 4 more times"),
        ("PPPPPPPP|R", "undecided", "(and 3 reruns)"),
        ("PPPPPPPP|FFFF", "undecided", "Run it 1 more time, in separate runs, on revision r2"),
        ("PPPPPPPPPPPPPPPK|F", "undecided", "flaky before"),
        ("aPPPPP|bFFFFF", "undecided", "The machine changed too"),
        ("aFbP", "undecided", "fault of the machine"),
        ("PFPFbFPFP|aFbP|aFbP|aFbP", "flaky", "Passed and failed"),
        ("P|F|P", "undecided", "on revision r2"),
    ],
)
def test_stories(verdicts_of, story, verdict, words):
    (found,) = verdicts_of(runs_of(story))
    assert (found.verdict, words in found.evidence) == (verdict, True), found.evidence


def test_passes_that_a_runner_does_not_name_still_count(verdicts_of):
    failing = Report("pytest", True, (RESULTS["F"],), {"passed": 9})
    passing, other_suite = Report("pytest", True, (), {"passed": 10}), Report("pytest", True, (), {"passed": 3})
    (found,) = verdicts_of(("r1", {}, report) for report in (passing, failing, passing, other_suite, passing))
    assert (found.verdict, found.rate.failures, found.rate.trials) == ("flaky", 1, 4)


def test_cached_and_skipped_results_are_no_evidence(verdicts_of):
    report = Report("bazel", True, (Result("cached", "passed", cached=True), Result("skipped", "skipped")))
    assert verdicts_of([("r1", {}, report)]) == []


def near(error):
    numeric = Numeric("tolerance", "", Bound("atol", 1e-5, error, 2 * error))
    return Report(
        "junit", True, (Result("t", "failed", None, 1, 1, numeric=numeric) if error > 1e-5 else RESULTS["P"],)
    )


@pytest.mark.parametrize("spread", [0.3, 0.8, 1.5])
def test_a_bound_from_history_keeps_its_promise(verdicts_of, spread):
    rng = random.Random(1)
    (found,) = verdicts_of([("r1", {}, near(7e-6 * rng.lognormvariate(0, spread))) for _ in range(200)])
    later = [7e-6 * rng.lognormvariate(0, spread) for _ in range(50_000)]
    assert sum(error > found.bound.proposed for error in later) / len(later) <= 0.001
    assert found.bound.expected_failure_rate <= 0.001


def test_garbage_withdraws_the_bound(verdicts_of):
    garbage = Report("junit", True, (Result("t", "failed", None, 1, 1, numeric=Numeric("garbage", "")),))
    (found,) = verdicts_of(("r1", {}, report) for report in (near(2e-5), near(0), garbage, near(2e-5)))
    assert (found.bound, "garbage" in found.evidence) == (None, True)


@pytest.mark.parametrize(("reruns", "revisions"), [(2, 20), (0, 20), (2, 100)])
@pytest.mark.thorough
def test_the_simulation_meets_its_targets(reruns, revisions):
    table = simulate(100, 7, reruns, revisions)
    assert table["regression"]["flaky"] + table["regression of a flaky test"]["flaky"] <= 2
    assert all(table[f"flaky {rate}%"]["flaky"] >= 90 for rate in (2, 5, 10, 30))
    assert min(table["regression"]["named"], table["machine fault"]["named"], table["broken"]["broken"]) >= 90
