import pytest

from stoker.results.joining import with_report_files
from stoker.results.model import Report, Result
from stoker.results.naming import console_ids, id_before_renaming


def failing(*names):
    return Report("pytest", True, tuple(Result(name, "failed") for name in names))


@pytest.mark.parametrize(
    ("reported", "shown"),
    [
        ("tests/test_a.py::test_x[a/b]", "lib/tests/test_a.py::test_x[a/b]"),
        ("lib/tests/test_a.py::T::test_x", "test_a.py::T::test_x"),
        ("lib/test_a.py::test_x", "../lib/test_a.py::test_x"),
        ("v1/2/test_a.py::test_x", "v1.2/test_a.py::test_x"),
    ],
)
def test_the_console_s_name_for_a_case_of_the_xml(reported, shown):
    other = "test_b.py::test_x"
    assert console_ids(failing(other, shown), failing(reported, other)) == {reported: shown}


def test_no_name_is_guessed_between_two():
    assert console_ids(failing("a/t.py::x", "b/t.py::x"), failing("t.py::x")) == {}


@pytest.mark.parametrize(
    ("test", "former"),
    [
        ("lib/unit/test_new.py::test_x", "lib/test_old.py::test_x"),
        ("unit/test_new.py::test_x", "test_old.py::test_x"),
        ("unit.test_new.T.test_x", "test_old.T.test_x"),
        ("lib/unit/test_new.py", "lib/test_old.py"),
        ("lib/unit/test_newer.py::test_x", None),
    ],
)
def test_the_id_before_a_file_was_renamed(test, former):
    assert id_before_renaming(test, {"lib/unit/test_new.py": "lib/test_old.py"}) == former


def test_a_failed_set_up_that_only_the_console_has_is_named():
    set_up, skipped = Result("S.SetUpTestSuite", "failed"), Result("S.One", "skipped")
    whole = with_report_files(Report("gtest", True, (skipped, set_up)), [Report("gtest", True, (skipped,))])
    assert (whole.failed, whole.is_whole) == ((set_up,), False)
