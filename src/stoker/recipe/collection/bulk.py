"""Go through many recipes on all cores."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK = 64
MAX_WORKERS = 8  # more would gain little, and crowd a shared login node

_work: Callable[[Any], Any]  # in a worker process: what it was forked to do


def _start_worker(work: Callable[[Any], Any]) -> None:
    import signal

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(100_000)  # syntax trees hold no cycles, and looking for some takes a third of the time


def _do(item: Any) -> Any:
    return _work(item)


def _has_threads() -> bool:
    import threading

    return threading.active_count() > 1


def map_on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Results come in order. Workers are forked, so `work` may be any function; its results must pickle."""
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS, len(items) // CHUNK)
    if workers < 2 or _has_threads():  # forking with threads about can deadlock
        yield from map(work, items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (work,))
    except (OSError, NotImplementedError):  # no shared memory, as in some containers
        yield from map(work, items)
        return
    try:
        yield from pool.map(_do, items, chunksize=CHUNK)
    finally:
        pool.shutdown(cancel_futures=True)
