"""Threads. gwsift uses as many as NumPy may, so one setting governs both."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from gwsift.threads import blas_on_one_thread

Job = TypeVar("Job")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]

# Seconds of work. On a busy machine each hand-over between threads waits for the scheduler, which
# doubled the time of calls of a few milliseconds.
WORTH_THREADS = 0.05


@contextmanager
def threaded_map() -> Iterator[Mapper]:
    """A `map` that runs on threads and holds only a few results at a time.

    It has as many threads as OMP_NUM_THREADS or `threadpoolctl.threadpool_limits` allow, or else
    one for each core. Meanwhile NumPy is held to one, whose rounding does not depend on that limit.
    """

    def in_order(function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    with blas_on_one_thread() as threads, ThreadPoolExecutor(threads) as pool:
        yield in_order if threads > 1 else map


def ordered_map(function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """One use of `threaded_map`. Threads start only once the work left is seen to be worth it."""
    with threaded_map() as mapper:
        done, start = 0, time.thread_time()
        for done, job in enumerate(jobs, 1):
            yield function(job)
            if (time.thread_time() - start) / done * (len(jobs) - done) > WORTH_THREADS:
                break
        yield from mapper(function, jobs[done:])
