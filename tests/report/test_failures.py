import pytest

from stoker.diagnose.model import Finding, Line
from stoker.report.failures import Failure, as_text
from stoker.schedule.events import Outcome


@pytest.mark.parametrize(("kind", "is_shown"), [("test-failure", True), ("missing-dependency", False)])
def test_more_runs_are_advised_only_where_chance_may_be_the_cause(kind, is_shown):
    verdict = {"id": "t/load.t", "verdict": "undecided", "evidence": "Run it 4 more times."}
    outcome = Outcome("failed", "a test failed", "test", tests={"verdicts": [verdict]})
    finding = Finding(kind=kind, subject="X", summary="It lacks X", advice="", evidence=(Line(1, "no X"),))
    assert ("4 more times" in as_text(Failure({"app/1": outcome}, (finding,)))) == is_shown
