import json
import random

from stoker.results.trends import step_up
from tests.report.records import trends_with


def test_the_command_lists_each_kind_and_writes_the_page(tmp_path, stoker):
    trends_with(tmp_path / "db")
    done = stoker("tests", "report", "--history", tmp_path / "db", "--json", "--html", tmp_path / "a/page.html")
    found = json.loads(done.stdout)
    names = {kind: [test["id"] for test in found[kind]] for kind in ("failing", "flakiest", "slower", "slowest")}
    assert names == {
        "failing": ["breaks"],
        "flakiest": ["flips"],
        "slower": ["slows"],
        "slowest": ["steady", "slows", "spikes"],
    }
    assert "slows" in (tmp_path / "a/page.html").read_text()
    assert "100 ms to 900 ms  since v8  slows" in stoker("tests", "report", "--history", tmp_path / "db").stdout


def test_noise_is_seldom_a_slowdown_and_a_doubling_nearly_always_is():
    chance = random.Random(1)
    series = [[chance.lognormvariate(0, 0.15) for _ in range(30)] for _ in range(200)]
    assert sum(step_up(times) is not None for times in series) <= 1
    assert sum(step_up(times[:20] + [2 * each for each in times[20:]]) == 20 for times in series) >= 180


def test_a_slowdown_that_was_mended_is_none():
    assert step_up([1] * 5 + [4] * 20 + [1] * 3) is None
