"""Summaries hold the whole message and the whole subject, in whichever form a tool printed them."""

import pytest

from stoker.diagnose.names import dependency_in

MAKE = "make: *** [Makefile:2: all] Error 1"


def first(explain, *lines):
    return explain("\n".join([*lines, ""]).encode(), failed=True).findings[0]


@pytest.mark.parametrize(
    "stamp", ["2025-01-01 10:00:00 ", "2025-01-01T10:00:00 ", "1735725600 ", "1735725600.123456 ", "Jan  1 10:00:00 "]
)
def test_each_usual_format_of_ts_is_removed(explain, stamp):
    found = first(explain, f"{stamp}a.c:1:24: error: expected ';' before 'x'", stamp + MAKE)
    assert (found.kind, found.subject) == ("compile-error", "a.c")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('message(FATAL_ERROR "%s the end")' % ("word " * 25), "word the end"),
        ("add_subdirectory(ext)\nmessage(SEND_ERROR second)", "does not contain a CMakeLists.txt file."),
        ("file(COPY a-file-with-a-name-so-long-that-it-wraps.txt DESTINATION b)", "it-wraps.txt"),
    ],
)
def test_cmakes_first_message_is_told_whole(explain, shell, body, words):
    files = {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n{body}\n", "ext/a": ""}
    found = explain(shell("cmake -B b", files, needs=("cmake",))).findings[0]
    assert words in found.summary
    assert not found.evidence[0].text.startswith("CMake Error")


@pytest.mark.parametrize("heading", ["ERROR Missing dependencies:", "ERROR Unmet dependencies (checked against /p):"])
def test_python_build_lists_what_it_lacks_below(explain, heading):
    found = first(explain, "* Getting build dependencies for wheel...", "", heading, "\tsetuptools_scm[toml]>=7", "\tb")
    assert (found.kind, found.subject) == ("missing-dependency", "setuptools_scm")


def test_only_the_probe_right_above_names_what_configure_lacks(explain):
    probe, error = "checking for compress in -lz... no", "configure: error: giving up"
    assert first(explain, probe, error).subject == "z"
    assert first(explain, probe, "checking for sin in -lm... yes", error).kind == "unknown"


def test_what_a_test_compares_does_not_blame_the_machine(explain):
    lines = [
        "____ test_b ____",
        "    def test_b():",
        '        wanted = "No space left on device"',
        '>       assert said == "No space left on device"',
        "E       AssertionError: assert 'fine' == 'No space left on device'",
        "E         - No space left on device",
        "E         + fine",
    ]
    assert first(explain, *lines).kind == "test-failure"
    assert first(explain, *lines[:2], "E       OSError: [Errno 28] No space left on device").kind == "disk-full"


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("Could not find a functional BLAS.", "BLAS"),
        ("setup: unable to detect mesh/io.h anywhere", "mesh/io.h"),
        ("Fatal: the package 'petsc4py' is required", "petsc4py"),
        ("ERROR: Scotch is not installed", "Scotch"),
        ("Cannot load libmkl_avx2.so.1", "libmkl_avx2.so.1"),
    ],
)
def test_a_message_of_no_known_form_names_its_dependency(message, name):
    assert dependency_in(message)[0] == name


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["a.py:2 in public function `f`:", "    D103: Needs a docstring"], "function `f`: D103: Needs a docstring"),
        (["F821 Name `y`", " --> a.py:3:12", "  |"], "F821 Name `y` --> a.py:3:12"),
    ],
)
def test_a_summary_without_a_rule_has_both_halves_of_a_message(explain, lines, words):
    assert first(explain, *lines, MAKE).summary.endswith(words)


def test_a_warning_is_the_cause_where_warnings_are_errors(explain):
    lines = ["/d/index.rst:4: WARNING: undefined label: 'nope'", "writing output... done"]
    verdict = "build finished with problems, 1 warning (with warnings treated as errors)."
    assert first(explain, *lines, verdict, MAKE).lines[0] == 1


def test_a_count_of_errors_at_the_end_shows_a_failure(explain):
    assert explain("a.js: line 1, col 10, Missing semicolon.\n\n2 errors\n").outcome == "failed"
    assert explain("a.js\n\n0 errors\n").findings == ()


def test_mochas_report_tells_more_than_its_progress(explain):
    lines = [
        "    1) adds",
        "",
        "  1 passing",
        "  1 failing",
        "",
        "  1) sums",
        "       adds:",
        "",
        "  AssertionError: 1",
    ]
    assert first(explain, *lines).lines[0] == 9


def test_a_cmake_warning_is_no_cause_of_the_error_below_it(explain):
    warning = ["CMake Warning at CMakeLists.txt:4 (message):", "  Sphinx not found, no docs", "", ""]
    found = first(explain, *warning, "CMake Error at CMakeLists.txt:5 (message):", "  In-source builds are refused.")
    assert (found.kind, found.lines[0]) == ("unknown", 6)


@pytest.mark.parametrize(("number", "kind"), [(1, "test-failure"), (2, "disk-full")])
def test_under_ctest_only_the_output_of_a_failed_test_counts(explain, number, kind):
    verdicts = ["1/2 Test #1: a ......   Passed    0.01 sec", "2/2 Test #2: b ......***Failed    0.01 sec"]
    assert first(explain, f"{number}: write: No space left on device", *verdicts).kind == kind


@pytest.mark.parametrize(
    ("printed", "kind"),
    [
        ("sh: 1: nvidia-smi: not found", "test-failure"),
        ("a: libz.so: cannot open shared object file", "missing-library"),
    ],
)
def test_what_pytest_captured_counts_for_less(explain, printed, kind):
    found = first(explain, "____ test_a ____", "E   assert 1 == 2", "---- Captured stdout call ----", printed)
    assert (found.kind, found.likely) == (kind, kind != "test-failure")


def test_make_that_ignores_its_last_error_has_not_failed(explain):
    assert (
        explain("make: doxygen: No such file or directory\nmake: [Makefile:2: a] Error 127 (ignored)\n").findings == ()
    )


def test_a_line_that_cmake_quotes_stands_alone(explain):
    quoted = ["    Run Build Command(s): make", "    cc: error: unrecognized command-line option '-mfoo'"]
    assert first(explain, "CMake Error at a.cmake:7 (message):", "  It fails so:", "", *quoted).lines[0] == 5
