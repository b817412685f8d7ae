"""Advice for a pipeline's job, and what linters really print."""

import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from stoker.diagnose.linters import LintReader, read_lint
from stoker.diagnose.model import Finding, Kind, Line
from stoker.diagnose.of_jobs import OF_RECIPES, explain_job, for_a_job
from stoker.diagnose.rulebook import built_in_rules

# As clang-format and clang-tidy print it.
FORMAT = """\
src/a.cc:1:4: error: code should be clang-formatted [-Wclang-format-violations]
int  f( int *p){
   ^
src/a.cc:1:8: error: code should be clang-formatted [-Wclang-format-violations]
int  f( int *p){
       ^
"""
TIDY = """\
2 warnings generated.
/work dir/src/a.cc:2:12: error: use nullptr [modernize-use-nullptr,-warnings-as-errors]
    2 |   if (p == 0) return 1;
      |            ^
      |            nullptr
/work dir/src/a.cc:4:3: warning: Undefined or garbage value returned to caller [clang-analyzer-core.uninitialized.UndefReturn]
    4 |   return x;
      |   ^      ~
/work dir/src/a.cc:2:7: note: Assuming 'p' is not equal to null
1 warning treated as error
"""  # noqa: E501


def explained(tmp_path, output):
    (tmp_path / "log").write_text(f"$ check\n{output}== exit 1 after 0.1 s: check\n== failed: `check` exited with 1\n")
    return explain_job(tmp_path / "log").findings


def test_no_rule_and_no_kind_gives_a_job_advice_about_recipes():
    book = built_in_rules()
    usual = [(rule.kind, rule.id, rule.advice or book.advice[rule.kind]) for rule in book.rule]
    for kind, rule, advice in [*usual, *((kind, None, "in the recipe") for kind in get_args(Kind))]:
        found = for_a_job(Finding(kind=kind, subject="", summary="", advice=advice, evidence=(), rule=rule))
        assert not OF_RECIPES.search(found.advice), rule or kind


def test_a_missing_header_gets_no_line_for_a_recipe(tmp_path):
    (found,) = explained(tmp_path, "a.c:1:10: fatal error: zlib.h: No such file or directory\n")
    assert (found.kind, found.recipe_line, found.edits) == ("missing-dependency", None, ())
    assert "zlib.h" in found.advice


def test_explain_knows_the_log_of_a_job(tmp_path, stoker):
    log = tmp_path / ".stoker/logs/build.log"
    log.parent.mkdir(parents=True)
    log.write_text("a.c:1:10: fatal error: zlib.h: No such file or directory\n")
    said = stoker("explain", log).stdout
    assert "`modules`" in said
    assert "recipe" not in said


@pytest.mark.parametrize(
    ("output", "places"),
    [(FORMAT, [("src/a.cc", 1, True)]), (TIDY, [("/work dir/src/a.cc", 2, True), ("/work dir/src/a.cc", 4, False)])],
)
def test_clang_tools_are_no_compile_errors(tmp_path, output, places):
    assert [each.kind for each in explained(tmp_path, output)] == ["lint"]
    assert [(each.file, each.line, each.is_error) for each in read_lint(tmp_path / "log").remarks] == places


def test_a_compile_error_among_remarks_comes_first(tmp_path):
    found = explained(tmp_path, TIDY + "b.cc:3:1: error: 'x' was not declared in this scope\n")
    assert [each.kind for each in found] == ["compile-error", "lint"]


@pytest.mark.parametrize(
    ("words", "line"),
    [
        *(
            (f"check --select F --output-format {form}", 6)
            for form in ("full", "concise", "grouped", "pylint", "github")
        ),
        ("check --select F --preview", 6),
        ("format --diff", 6),
        ("format --check", None),
    ],
)
def test_ruff_in_each_format(tmp_path, words, line):
    if not (ruff := shutil.which("ruff", path=Path(sys.executable).parent)):
        pytest.skip("needs ruff")
    (tmp_path / "my code.py").write_text('a = 1\nb = 2\nc = 3\nd = "error: it failed"\ne = 5\nf = missing( 1)\n')
    command = [ruff, *words.split(), "--isolated", "--no-cache"]
    output = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    assert [each.kind for each in explained(tmp_path, output)] == ["lint"]
    (remark,) = read_lint(tmp_path / "log").remarks
    assert (Path(remark.file).name, remark.line) == ("my code.py", line or remark.line)


def test_mangled_output_gives_only_places_that_it_names():
    chance = random.Random(1)
    lines = (FORMAT + TIDY + "--- a.py\n+++ a.py\n@@ -1,3 +1,5 @@\n-x\n1 file would be reformatted\n").splitlines()
    for _ in range(300):
        texts = [
            text[chance.choice([0, 0, 3]) : chance.choice([None, None, 25])] for text in chance.choices(lines, k=30)
        ]
        reader = LintReader()
        reader.read(Line(*each) for each in enumerate(texts, 1))
        assert all(each.file in "\n".join(texts) for each in reader.remarks)
