from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from stoker.ci import patterns
from stoker.ci.graph import JobGraph
from stoker.ci.model import Job, Pipeline

PATTERNS = ["out", "out/a", "out/ab", "out/*", "o*/a", "**/a", "{x,out/b}", "x/**", "y"]
PATHS = ["out/a", "out/ab", "out/b", "other/a", "x/a", "y"]


@st.composite
def pipelines(draw):
    jobs = {}
    for name in "abcdef":
        needs = draw(st.sets(st.sampled_from(list(jobs)))) if jobs else ()
        outputs = draw(st.lists(st.sampled_from(PATTERNS), max_size=1))
        jobs[name] = Job(name=name, group=name, needs=tuple(needs), outputs=tuple(outputs))
    return Pipeline(Path("stoker.toml"), "", jobs)


@given(pipelines())
def test_jobs_that_can_write_one_file_are_ordered_or_take_turns(pipeline):
    graph = JobGraph(pipeline)
    turns = graph.turns()
    for job in pipeline.jobs.values():
        above = pipeline.with_needs(set(job.needs))
        assert list(graph.names(graph.above[job.name])) == [need.name for need in above]
        for other in pipeline.jobs.values():
            shared = any(
                patterns.matches(job.outputs, path) and patterns.matches(other.outputs, path) for path in PATHS
            )
            if shared and other.name < job.name and other not in above:
                assert turns[job.name] == turns[other.name]
