"""Write the file of test times by which shards on separate machines are balanced."""

from stoker.ci.assignment import project_of_tests
from stoker.ci.model import Pipeline
from stoker.ci.shards.times import read_times, write_times
from stoker.errors import InputError
from stoker.results.history import open_history
from stoker.results.timeline import TIMES_PER_TEST, durations
from stoker.settings import Settings


def update_times(pipeline: Pipeline, settings: Settings) -> int:
    """Gives the number of tests. A job of which the history knows nothing keeps the times that it has."""
    from stoker.ci.cache.shared_history import SharedHistory
    from stoker.report.console import warn

    if pipeline.test_times is None:
        hint = 'put test-times = "test-times.json" at its top'
        raise InputError("the pipeline names no file of test times", file=pipeline.file, hint=hint)
    shards = [job for job in pipeline.jobs.values() if job.shard]
    SharedHistory(pipeline, settings, warn).take(shards)
    found: dict[str, dict[str, float]] = {}
    if settings.history and settings.history.exists():
        with open_history(settings.history) as history:
            for job in shards:
                if job.shard and job.shard.index == 1:
                    project = project_of_tests(pipeline.name, job)
                    found[job.suite] = durations(history, project, TIMES_PER_TEST * job.shard.count)
    if not any(found.values()):
        raise InputError("the history has no times of a job with shards", hint="`stoker ci run` records them")
    earlier = {} if all(found.values()) else read_times(pipeline.test_times)
    times = {suite: seconds or earlier.get(suite, {}) for suite, seconds in found.items()}
    write_times(pipeline.test_times, times)
    return sum(map(len, times.values()))
