import threading
from itertools import count

import pytest
from threadpoolctl import threadpool_limits

from gwsift.sparse import parallel


@pytest.mark.parametrize(("seconds_a_job", "shared"), [(0.001, False), (0.1, True)])
def test_only_long_work_is_shared_among_threads(monkeypatch, seconds_a_job, shared):
    monkeypatch.setattr(parallel.time, "thread_time", count(0, seconds_a_job).__next__)
    with threadpool_limits(2):
        results = list(parallel.ordered_map(lambda job: (job, threading.get_ident()), range(9)))
    jobs, threads = zip(*results, strict=True)
    assert jobs == tuple(range(9))
    assert (set(threads) != {threading.get_ident()}) == shared
