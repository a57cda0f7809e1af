"""Runs on a real Dask scheduler, with worker processes on loopback."""

import os
import signal
import threading

import dask
import pytest
from distributed import Client, LocalCluster

import gwsift
from gwsift import GwsiftError
from gwsift.batch.pool import open_pool


def test_a_worker_killed_mid_run_changes_nothing(night, tmp_path, contents):
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),  # To a worker that is dead.
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        pids, killed, finished = client.run(os.getpid), [], threading.Event()

        def kill_a_busy_worker():
            while not killed and not finished.wait(0.02):
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    killed.append(pids[busy[0]])
                    os.kill(killed[0], signal.SIGKILL)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        run = gwsift.clean_files(
            gwsift.read(night.paths),
            tmp_path,
            night.settings,
            report=False,
            scheduler=cluster.scheduler_address,
        )
        finished.set()
    assert killed and not run.failures
    assert contents(tmp_path) == contents(night.folder)


def test_local_workers_are_other_processes_with_their_own_environment(monkeypatch):
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    before = dict(os.environ)
    with open_pool(workers=2) as pool:
        pids = {future.result() for future in pool.in_order([os.getpid] * 4)}
    assert pids and os.getpid() not in pids
    assert os.environ == before


def test_a_worker_with_another_gwsift_is_refused(monkeypatch):
    options = {"n_workers": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, open_pool(scheduler=cluster) as pool:
        assert pool.submit(os.getpid).result() != os.getpid()
        monkeypatch.setattr("gwsift.batch.pool.build", lambda: "9.9+0")
        with pytest.raises(GwsiftError, match=r"a worker has gwsift .*, not 9\.9\+0"):
            pool.submit(os.getpid).result()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "not 0"),
        ({"workers": 10**6}, "not 1000000"),
        ({"workers": 2, "scheduler": "nonsense://"}, "not both"),
        ({"scheduler": "nonsense://"}, "no Dask scheduler at 'nonsense://'"),
    ],
)
def test_impossible_pools_are_refused(options, message):
    with pytest.raises(GwsiftError, match=message), open_pool(**options):
        pass
