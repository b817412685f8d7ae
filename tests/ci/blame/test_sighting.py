from stoker.ci.blame.sighting import Sighting
from stoker.results.model import Report, Result


def seen(*tests):
    return Sighting(Report("any", True, tests))


def test_a_package_that_does_not_build_answers_only_for_that_failure():
    broken = seen(Result("m/a", "failed", way="build"))
    assert (broken.of("m/a", "build"), broken.of("m/a"), broken.of("m/a.TestX")) == ("failed", "unknown", "unknown")
    assert seen(Result("m/a.TestX", "failed")).of("m/a", "build") == "passed"
    assert seen(Result("m/ab.TestX", "passed")).of("m/a", "build") == "absent"


def test_an_example_of_rust_is_found_at_another_line():
    one, other = (Result(f"src/lib.rs - f (line {line})", "failed") for line in (2, 9))
    assert seen(one).of("src/lib.rs - f (line 3)") == "failed"
    assert seen(one, other).of("src/lib.rs - f (line 3)") == "absent"
