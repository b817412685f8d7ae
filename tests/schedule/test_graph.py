from hypothesis import given
from hypothesis import strategies as st

from stoker.schedule.graph import Agenda, Task
from stoker.schedule.pool import Pool


@st.composite
def graphs(draw):
    tasks = []
    for number in range(draw(st.integers(1, 25))):
        needs = draw(st.sets(st.sampled_from([task.name for task in tasks]), max_size=3)) if tasks else ()
        resources = {
            "cores": draw(st.integers(1, 6)),
            "memory": draw(st.integers(0, 12)),
            "gpus": draw(st.integers(0, 2)),
        }
        tasks.append(Task(f"t{number}", tuple(needs), draw(st.integers(1, 50)), alone=draw(st.booleans()), **resources))
    return tasks


@given(graphs(), st.integers(1, 5), st.data())
def test_any_order_of_finishing_respects_needs_and_resources(tasks, cores, data):
    agenda, pool = Agenda(tasks), Pool(cores, memory=10, gpus=["0", "1"])
    failing = data.draw(st.sets(st.sampled_from([task.name for task in tasks]), max_size=3))
    passed, failed, skipped = set(), set(), []
    while True:
        while task := agenda.take(pool.fits):
            assert set(task.needs) <= passed
            pool.admit(task)
        running = list(pool.holdings.values())
        if not running:
            break
        gpus = [gpu for holding in running for gpu in holding.gpus]
        assert pool.free_cores >= 0
        assert sum(holding.memory for holding in running) <= 10
        assert len(gpus) == len(set(gpus)) == sum(holding.task.gpus for holding in running)
        assert len(running) == 1 or not any(holding.task.alone for holding in running)
        name = data.draw(st.sampled_from(sorted(pool.holdings)))
        del pool.holdings[name]
        if name in failing:
            failed.add(name)
            skipped += agenda.give_up(name)
        else:
            passed.add(name)
            agenda.succeed(name)

    doomed = set()
    for task in tasks:
        if set(task.needs) & (failed | doomed):
            doomed.add(task.name)
    assert sorted(skipped) == sorted(doomed)
    assert passed == {task.name for task in tasks} - doomed - failing


def test_the_head_of_the_longest_chain_goes_first():
    agenda = Agenda([Task("long", seconds=50), Task("head", seconds=1), Task("tail", ("head",), seconds=100)])
    assert [agenda.take(bool).name, agenda.take(bool).name, agenda.take(bool)] == ["head", "long", None]


def test_a_held_task_waits_for_each_release():
    agenda = Agenda([Task("a")])
    agenda.hold("a")
    agenda.hold("a")
    agenda.release("a")
    assert agenda.take(bool) is None
    agenda.release("a")
    assert agenda.take(bool).name == "a"
    assert agenda.take(bool) is None


def test_a_chain_of_thousands_needs_no_recursion():
    agenda = Agenda([Task(str(number), (str(number - 1),)) for number in range(5000)])
    assert agenda.chain_from("0") == 5000
    assert len(list(agenda.give_up("0"))) == 4999


def test_a_fixed_share_takes_idle_cores_but_leaves_one_for_each_ready_task():
    pool = Pool(16)
    holding = pool.admit(Task("bazel"))
    holding.wants = 16
    assert pool.share_for(holding, ready=0, now=0) == 16
    assert pool.share_for(holding, ready=3, now=0) == 13
    holding.wants = 4
    assert pool.share_for(holding, ready=0, now=0) == 4
