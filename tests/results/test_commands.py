import gzip
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from stoker.cli.main import main
from stoker.results.history import open_history
from stoker.results.machine import machine_facts
from tests.results.suites import PYTEST, write


@pytest.fixture
def tests(capfd, tmp_path, monkeypatch):
    """`stoker tests ... --json` in this process: its answer, or its error message."""
    monkeypatch.chdir(tmp_path)

    def run(action, *words):
        status = main(["tests", action, "--json", *map(str, words)])
        output = capfd.readouterr()
        return json.loads(output.out) if status == 0 else f"{status} {output.err}"

    return run


def report(name, failed=False, time=1):
    body = "<failure/>" if failed else ""
    Path(name).write_text(f'<testsuite><testcase name="t\'; --" time="{time}">{body}</testcase></testsuite>')
    return name


def test_one_report_counts_once(tests):
    record = ["record", report("a.xml"), "--history", "h.db", "--revision"]
    answers = [tests(*record, *more)["recorded"] for more in (["1"], ["1"], ["1", "--run", "2"], ["2"])]
    assert answers == [True, False, True, True]
    (verdict,) = tests("verdicts", "--history", "h.db")["verdicts"]
    assert (verdict["id"], verdict["evidence"]) == ("t'; --", "Passed in 3 runs on 2 revisions.")


def test_projects_are_kept_apart_in_the_default_history(tests):
    tests("record", report("a.xml"), "--revision", "1", "--project", "A")
    tests("record", report("a.xml", failed=True), "--revision", "1", "--project", "B")
    assert [(v["project"], v["verdict"]) for v in tests("verdicts")["verdicts"]] == [
        ("B", "undecided"),
        ("A", "stable"),
    ]
    assert "did you mean 'A'" in tests("verdicts", "--project", "a")


@pytest.mark.parametrize("export", ["b.jsonl", "b.jsonl.gz"])
def test_sites_pool_their_results(tests, export):
    for n in range(3):
        tests("record", report("a.xml", False, n), "--history", "a.db", "--revision", n, "--machine", "cpu=icelake")
        tests("record", report("a.xml", True, n), "--history", "b.db", "--revision", n, "--machine", "cpu=zen2")
    assert tests("export", export, "--history", "b.db")["runs"] == 3
    Path(f"cut-{export}").write_bytes(Path(export).read_bytes()[:-30])
    assert tests("import", f"cut-{export}", "--history", "a.db").startswith("2 stoker: error: cut-")
    Path("renamed").write_bytes(Path(export).read_bytes())
    assert [tests("import", name, "--history", "a.db")["runs"] for name in ("renamed", export)] == [3, 0]
    assert tests("verdicts", "--history", "a.db")["verdicts"][0]["fact"] == "cpu=zen2"


@pytest.mark.parametrize("damage", ["UPDATE details SET detail = '{'", "DELETE FROM rosters"])
def test_a_damaged_history_is_called_so(tests, damage):
    tests("record", report("a.xml", failed=True), "--revision", "1", "--history", "h.db")
    sqlite3.connect("h.db", isolation_level=None).execute(damage).connection.close()
    assert "or a damaged one" in tests("verdicts", "--history", "h.db")


def test_several_writers(tests):
    command = [sys.executable, "-m", "stoker", "tests", "record", report("a.xml"), "--history", "h.db", "--revision"]
    writers = [subprocess.Popen([*command, str(n % 4)], stdout=subprocess.DEVNULL) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    with open_history("h.db") as history:
        assert sorted(facts.revision for _, _, facts in history.runs("")) == list("0123")


def test_bad_input_is_refused_and_nothing_is_lost(tests):
    record = ["record", report("a.xml"), "--revision", "1", "--history"]
    tests(*record, "new.db")
    sqlite3.connect("new.db").execute("PRAGMA user_version = 99").connection.close()
    sqlite3.connect("other.db").execute("CREATE TABLE mine (x)").connection.close()
    Path("notes.txt").write_text("my notes " * 100)
    Path("new.jsonl").write_text('{"format": "stoker-test-history", "version": 99}\n')
    tests(*record, "h.db")
    for words, cause in [
        ([*record, "new.db"], "has version 99"),
        ([*record, "other.db"], "another program"),
        ([*record, "notes.txt"], "no test history"),
        ([*record, "h.db", "--machine", "zen2"], "not KEY=VALUE"),
        (["read", "notes.txt"], "no test run was found"),
        (["read", "absent.log"], "No such file"),
        (["verdicts", "--history", "absent.db"], "no test history here"),
        (["import", "new.jsonl", "--history", "h.db"], "has version 99"),
        (["import", "a.xml", "--history", "h.db"], "not an exported"),
        (["export", "h.db", "--history", "h.db"], "would replace"),
        (["stress"], "no command"),
        (["stress", "--", "./absent"], "cannot run"),
    ]:
        answer = tests(*words)
        assert answer.startswith("2 ") and cause in answer, answer
    assert Path("notes.txt").read_text() == "my notes " * 100


def test_reading_standard_input(stoker):
    done = stoker("tests", "read", "-", input="[ RUN      ] A.b\n")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "gtest: 1 failed (incomplete)")


def test_stress_stops_when_the_rate_is_known(tests, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    every_fourth = "echo >> runs; test $(( $(wc -l < runs) % 4 )) != 0 || { echo lost; exit 1; }"
    found = tests("stress", "--margin", "15", "--revision", "1", "--history", "h.db", "--", "sh", "-c", every_fourth)
    assert (found["stopped_by"], found["failures"]) == ("precision", found["runs"] // 4)
    assert found["rate"]["low"] < 0.25 < found["rate"]["high"] <= found["rate"]["low"] + 0.3
    assert Path(found["first_failure"]).read_text() == "lost\n"
    assert tests("verdicts", "--history", "h.db")["verdicts"][0]["rate"] == found["rate"]
    hung = tests("stress", "--timeout", "0.05", "--max-runs", "2", "--", "sleep", "60")
    assert (hung["failures"], hung["stopped_by"]) == (2, "runs")


def test_machine_facts(tmp_path):
    write(tmp_path, {"proc/driver/nvidia/gpus/0/information": "Model: \t\t NVIDIA A100\nIRQ: 1\n"})
    write(tmp_path, {"sys/class/kfd/kfd/topology/nodes/1/properties": "gfx_target_version 90010\n"})
    facts = machine_facts("GCC-12.3.0", tmp_path)
    assert (facts["gpu"], facts["compiler"]) == ("NVIDIA A100, gfx90a", "GCC-12.3.0")
    assert machine_facts(root=tmp_path / "proc")["gpu"] == "none"


REDUCE = """
import numpy as np, pytest
def test_reduce(seed):
    want = np.float32([np.nan, 0.0213, np.nan, 0.4127])
    got = want + np.float32([0, 8e-6 * np.random.default_rng(seed).lognormal(0, 0.6), 0, 0])
    np.testing.assert_allclose(got, want, rtol=1e-7, atol=float(pytest.ATOL))
"""
REPEAT = """
import os, sys, pytest
class Seed:
    @pytest.fixture
    def seed(self): return self.value
pytest.ATOL, plugin = sys.argv[1], Seed()
for plugin.value in range(int(sys.argv[2]), int(sys.argv[3])):
    pytest.main(["-q", "-p", "no:cacheprovider", f"--junitxml={plugin.value}.xml", "test_reduce.py"], [plugin])
"""


def test_a_bound_that_is_slightly_too_tight_beside_matching_nans(tests, shell):
    """It looks broken, since it prints NaNs. It is rounding, and history gives a bound that holds on new runs."""
    write(shell.folder, {"test_reduce.py": REDUCE, "repeat.py": REPEAT})
    shell.check(f"{sys.executable} repeat.py 1e-5 0 24")
    for seed in range(24):
        tests("record", f"{seed}.xml", "--history", "h.db", "--revision", "1")
    failures = [test for n in range(24) for test in tests("read", f"{n}.xml")["tests"] if test["outcome"] == "failed"]
    assert all("nan" in test["message"] and test["numeric"]["verdict"] == "tolerance" for test in failures)
    (verdict,) = tests("verdicts", "--history", "h.db")["verdicts"]
    assert (verdict["verdict"], verdict["rate"]["failures"]) == ("flaky", len(failures))
    assert verdict["bound"]["expected_failure_rate"] <= 0.001 and verdict["bound"]["proposed"] <= 1e-3
    shell.check(f"{sys.executable} repeat.py {verdict['bound']['proposed']} 24 36")
    assert all(tests("read", f"{seed}.xml")["green"] for seed in range(24, 36))


def test_garbage_on_one_cpu_family(tests, shell, gtest):
    for run in range(5):
        for cpu, variable in (("skylake", "BAD_CPU=1"), ("zen2", "")):
            _, log = shell(f"{variable} {gtest} --gtest_filter=Norm.Training:Sum.Adds")
            tests("record", log, "--history", "h.db", "--revision", "2.5", "--machine", f"cpu={cpu}", "--run", run)
    numeric = tests("read", "output-1.log")["tests"][1]["numeric"]
    assert (numeric["verdict"], numeric["bound"]) == ("garbage", None)
    norm, adds = tests("verdicts", "--history", "h.db")["verdicts"]
    assert (norm["verdict"], norm["fact"], adds["verdict"]) == ("machine-specific", "cpu=skylake", "stable")
    assert "bound" not in norm and "do not loosen" in norm["evidence"]


def test_stress_refuses_a_command_that_runs_no_test(tests, shell):
    assert "ran no test" in tests("stress", "--", *PYTEST.split())


def test_a_compressed_report_is_the_same_run(tests):
    Path("a.xml.gz").write_bytes(gzip.compress(Path(report("a.xml")).read_bytes()))
    answers = [tests("record", name, "--history", "h.db", "--revision", "1") for name in ("a.xml.gz", "a.xml")]
    assert [(answer["recorded"], answer["counts"]["passed"]) for answer in answers] == [(True, 1), (False, 1)]


def test_a_compressed_log_that_is_cut_off_is_not_green(tests):
    Path("log.gz").write_bytes(gzip.compress(b"===== 1 passed in 0.01s =====\n")[:-4])
    found = tests("read", "log.gz")
    assert (found["green"], found["counts"]["passed"], "cut off" in found["problems"][0]) == (False, 1, True)


def test_a_pass_in_one_file_does_not_hide_a_failure_in_another(tests):
    found = tests("read", report("cpu.xml", failed=True), report("gpu.xml"))
    assert [test["outcome"] for test in found["tests"]] == ["failed", "passed"]


@pytest.mark.parametrize(
    ("own", "setting", "mode"), [(0o002, None, 0o664), (0o077, "007", 0o660), (0o027, None, 0o640)]
)
def test_the_history_follows_the_umask(tests, monkeypatch, own, setting, mode):
    if setting:
        monkeypatch.setenv("STOKER_UMASK", setting)
    before = os.umask(own)
    try:
        tests("record", report("a.xml"), "--history", "new/h.db", "--revision", "1")
    finally:
        os.umask(before)
    assert [Path(name).stat().st_mode & 0o666 for name in ("new", "new/h.db")] == [mode, mode]


def test_an_export_of_the_later_runs(tests):
    tests("record", report("a.xml"), "--history", "h.db", "--revision", "1")
    exports = [tests("export", "e", "--history", "h.db", "--since", day) for day in ("2001-01-01", "2999-01-01T00:00Z")]
    assert [export["runs"] for export in exports] == [1, 0]


def test_secrets_reach_no_history_and_no_answer(tests, monkeypatch, tmp_path):
    monkeypatch.setenv("API_TOKEN", "hunter2hunter2")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    failure = '<testcase name="u"><failure message="401 for https://me:hunter2x@mirror.example/"/></testcase>'
    Path("a.xml").write_text(f'<testsuite><testcase name="t[hunter2hunter2]"/>{failure}</testsuite>')
    tests("record", "a.xml", "--history", "h.db", "--revision", "1", "--machine", "login=hunter2hunter2")
    stress = ["stress", "--max-runs", "1", "--history", "h.db", "--revision", "1", "--", "ls", "hunter2hunter2"]
    kept = Path(tests(*stress)["first_failure"]).read_text()
    for text in (json.dumps(tests("read", "a.xml")), Path("h.db").read_text("latin-1"), kept):
        assert "hunter2" not in text and "[removed]" in text


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_history_in_a_groups_folder_belongs_to_the_group(tests):
    Path("shared").mkdir()
    os.chown("shared", -1, 54400)
    Path("shared").chmod(0o775)
    tests("record", report("a.xml"), "--history", "shared/h.db", "--revision", "1")
    assert Path("shared/h.db").stat().st_gid == 54400
