"""Where tasks run: in this process, on local Dask workers, or on a Dask cluster."""

import atexit
import gc
import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from gwsift.batch.identity import build
from gwsift.errors import GwsiftError, describe
from gwsift.limits import MAX_WORKERS

T = TypeVar("T")

# Tasks in flight on Dask: enough to feed a large cluster, while their results fit in memory.
IN_FLIGHT = 512
# Seconds to wait for a scheduler to answer.
CONNECT_TIMEOUT = 10
# By default, workers profile themselves and hand freed memory back at once, only to fault it in
# again for the next array. Together these double the time of a block.
LOCAL_CONFIG = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Left at their defaults, these timers take a twentieth of a core from two workers.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.active-memory-manager.start": False,
}


class Pool:
    """Runs tasks through a Dask client or, without one, at once.

    The workers of a ``remote`` pool were started by someone else, perhaps with another gwsift.
    """

    def __init__(self, client: Any = None, remote: bool = False) -> None:
        self._client, self._remote = client, remote

    def submit(self, task: Callable[[], T], urgent: bool = False) -> "Future[T]":
        """Start a task. Dask starts it again elsewhere if its worker dies."""
        if self._remote:
            task = partial(_run_as, build(), task)
        if self._client:
            return self._client.submit(task, pure=False, priority=int(urgent))
        future: Future[T] = Future()
        try:
            future.set_result(task())
        except GwsiftError as error:
            future.set_exception(error)
        return future

    def in_order(self, tasks: Iterable[Callable[[], T]]) -> "Iterator[Future[T]]":
        """Start tasks a bounded number ahead of the one that is handed over."""
        started: deque[Future[T]] = deque()
        for task in tasks:
            started.append(self.submit(task))
            if len(started) >= (IN_FLIGHT if self._client else 1):
                yield started.popleft()
        while started:
            yield started.popleft()


def _run_as(wanted: str, task: Callable[[], T]) -> T:
    if build() != wanted:
        raise GwsiftError(f"a worker has gwsift {build()}, not {wanted}; start the workers again")
    return task()


def outcome(future: "Future[T]") -> T:
    """Wait for a task. One that keeps killing its workers is bad input, not the end of the run."""
    try:
        return future.result()
    except Exception as error:
        if type(error).__name__ == "KilledWorker":  # Dask is optional, so is not imported here.
            cause = "each worker that took it died; were they evicted, or out of memory?"
            raise GwsiftError(cause) from error
        raise


@contextmanager
def open_pool(workers: int = 1, scheduler: Any = None) -> Iterator[Pool]:
    """A pool of local ``workers``, or on the ``scheduler``: an address, or a Dask cluster."""
    if not 1 <= workers <= MAX_WORKERS:
        raise GwsiftError(f"the number of workers must be 1 to {MAX_WORKERS}, not {workers}")
    if scheduler is not None and workers != 1:
        raise GwsiftError("give --workers or --scheduler, not both")
    if scheduler is None and workers == 1:
        yield Pool()
        return
    try:
        import dask
        import distributed
    except ImportError:
        raise GwsiftError("workers need Dask: pip install 'gwsift[cluster]'") from None
    with ExitStack() as stack:
        if local := scheduler is None:
            # Dask sets the workers' variables, such as OMP_NUM_THREADS=1, in this process for good.
            stack.callback(_restore_environment, dict(os.environ))
            stack.enter_context(dask.config.set(LOCAL_CONFIG))
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(cluster)
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GwsiftError(f"no Dask scheduler at {scheduler!r}: {describe(error)}") from error
        stack.enter_context(client)
        if local:
            client.run(_prepare_worker)
        try:
            yield Pool(client, remote=not local)
        except CancelledError as error:
            raise GwsiftError("lost the Dask scheduler; repeat the command to resume") from error


def _restore_environment(saved: dict[str, str]) -> None:
    for name in os.environ.keys() - saved.keys():
        del os.environ[name]
    os.environ.update(saved)


def _prepare_worker() -> None:
    # Ctrl-C reaches local workers too, but it is for the main process to stop them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The run waits for them to exit, which is slow if Python first looks for garbage.
    atexit.register(gc.freeze)
