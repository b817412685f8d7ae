"""The twin builds' comparison, and the manual's table of their results."""

import json
import runpy
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def twin_is_importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "real-stack")


def observed(*calls, facts=()):
    from twin.observed import Call, Observed

    return Observed([*facts], [Call(words[0], [*words[1:]], "$BUILD", {}) for words in map(str.split, calls)], "")


@pytest.mark.parametrize(
    ("eb", "stoker", "expected"),
    [
        (["make -j 2", "make install"], ["make", "make install"], []),
        (["configure --a --b"], ["configure --b --c"], ["eb word configure --a", "stoker word configure --c"]),
        (["make", "make check", "make install"], ["make", "make install"], ["eb call make check"]),
        (["make", "make"], ["make"], ["eb call make"]),
        (["make check", "make install"], ["make install", "make check"], ["stoker order make install"]),
        (["scons -j 2"], ["scons"], ["eb word scons -j", "eb word scons 2"]),
    ],
)
def test_calls_are_compared_both_ways(eb, stoker, expected):
    from twin.differences import differences

    assert differences(observed(*eb), observed(*stoker)) == expected


def test_a_large_text_file_is_compared_to_its_end(tmp_path):
    from twin.observed import content_facts

    (tmp_path / "build.ninja").write_text("x" * 3_000_000 + "\nlast\n")
    (tmp_path / "a.o").write_bytes(b"\0")
    facts = list(content_facts([(path.name, path) for path in tmp_path.iterdir()]))
    assert (facts[0], facts[2:]) == ("text build.ninja", ["line build.ninja: last"])


def test_a_recording_program_keeps_its_words_folder_and_variables(tmp_path):
    from twin.imitation import Recorder
    from twin.observed import recorded_calls

    recorder = Recorder(tmp_path)
    recorder.records.mkdir()
    recorder.prepare(tmp_path / "install", ["bin/a", "include/"])
    recorder.write_files({"make": "#record"}, tmp_path)
    subprocess.run([tmp_path / "make", "A=b c", "", "install"], cwd=tmp_path, env={"CC": "x=y"}, check=True)
    (call,) = recorded_calls(recorder.records)
    assert (call.program, call.words, call.folder) == ("make", ["A=b c", "", "install"], str(tmp_path))
    assert call.variables == {"CC": "x=y"}
    assert (tmp_path / "install/bin/a").is_file() and any((tmp_path / "install/include").iterdir())


@pytest.mark.parametrize("file", sorted((ROOT / "real-stack/twins").glob("*.json")), ids=lambda file: file.stem)
def test_each_result_belongs_to_a_row_of_its_level(file):
    table = tomllib.loads(file.with_suffix(".toml").read_text())
    for label, result in json.loads(file.read_text()).items():
        assert (table.get("defaults", {}) | table["rows"][label])["level"] == result["level"]


def test_the_table_of_proof_is_current():
    page = runpy.run_path(str(ROOT / "tools/proof_table.py"))["page"]()
    assert (ROOT / "docs/proof.md").read_text() == page + "\n", "run: python tools/proof_table.py > docs/proof.md"
