from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from stoker.report.html import graph
from stoker.report.html.history import notable_tests
from stoker.report.html.timeline import critical_path, ticks, timeline
from stoker.report.warnings import logged_warnings
from stoker.results.history import Detail, RunFacts, StoredRun, open_history
from stoker.schedule.events import Outcome
from tests.report.records import record_of


@st.composite
def runs(draw):
    outcomes, needs = {}, {}
    for name in map(str, range(draw(st.integers(0, 14)))):
        needs[name] = draw(st.lists(st.sampled_from(list(outcomes)), max_size=3)) if outcomes else []
        started = max((outcomes[need].started + outcomes[need].seconds for need in needs[name]), default=0)
        outcomes[name] = Outcome("passed", started=started, seconds=draw(st.integers(1, 9)))
    return record_of(outcomes, needs)


@given(runs())
def test_with_cores_to_spare_the_critical_path_is_the_whole_run(record):
    path, needs = critical_path(record), {task.name: task.needs for task in record.tasks}
    ends = {name: outcome.started + outcome.seconds for name, outcome in record.outcomes.items()}
    assert sum(record.outcomes[name].seconds for name in path) == max(ends.values(), default=0)
    assert all(earlier in needs[later] for earlier, later in pairwise(path))
    lanes = timeline(record, path).lanes
    assert sorted(path + [name for lane in lanes for name in lane]) == sorted(needs)
    assert all(ends[a] <= record.outcomes[b].started for lane in lanes for a, b in pairwise(lane))


@given(runs())
def test_each_task_has_a_place_of_its_own_below_its_needs(record):
    picture = graph.lay_out(record, critical_path(record))
    nodes = {node.task: node for node in picture.nodes}
    assert len({(node.x, node.y) for node in nodes.values()}) == len(record.tasks)
    assert all(nodes[need].y < nodes[task.name].y for task in record.tasks for need in task.needs)
    assert all(0 <= node.x <= picture.width - graph.WIDTH for node in nodes.values())


def test_a_need_that_follows_from_others_has_no_edge():
    record = record_of(dict.fromkeys("abc", Outcome("passed")), {"b": "a", "c": "ab"})
    assert len(graph.lay_out(record, []).edges) == 2


def test_a_huge_graph_keeps_its_failure():
    outcomes = {str(n): Outcome("failed" if n == 4000 else "passed", started=n, seconds=1) for n in range(5000)}
    record = record_of(outcomes, {str(n): [str(n - 1)] for n in range(1, 5000)})
    shown = {node.task for node in graph.lay_out(record, critical_path(record)).nodes}
    assert len(shown) == graph.MOST_NODES
    assert "4000" in shown


@given(st.floats(0, 1e8))
def test_the_axis_has_few_ticks(seconds):
    assert 1 <= len(ticks(seconds)) <= 7


def test_a_tests_strip_has_the_runs_that_held_it(tmp_path):
    past = [
        ("named", ["t"], {}),
        ("named", ["other"], {}),
        ("named", [], {"t": Detail(2, 1)}),
        ("unnamed", [], {}),
        ("named", [], {"t": Detail(3, 3)}),
    ]
    with open_history(tmp_path / "db", create=True) as history:
        history.add(
            StoredRun(RunFacts(str(n), "p", "r", {}, n, f"pytest:1:1:{naming}"), passed, details)
            for n, (naming, passed, details) in enumerate(past)
        )
    record = record_of({"job": Outcome("failed", tests={"project": "p", "failed": ["t"]})})
    (test,) = notable_tests(record, tmp_path / "db")
    assert [run.result for run in test.chief.runs] == ["passed", "flaky", "passed", "failed"]
    (tmp_path / "db").write_text("damaged" * 100)
    assert [test.chief.runs for test in notable_tests(record, tmp_path / "db")] == [[]]


def test_warnings_are_counted_across_logs_without_stokers_own(tmp_path):
    for name in "ab":
        lines = f"x.c:1:1: \x1b[35mwarning: \x1b[munused variable '{name}' [-Wunused-variable]\n" * 2
        (tmp_path / name).write_text(f"{lines}== warning: said elsewhere\n")
    (group,) = logged_warnings(record_of({name: Outcome("passed", log=str(tmp_path / name)) for name in "abc"}))
    assert group.tasks == {"a": 2, "b": 2}
