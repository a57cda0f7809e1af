"""Working through jobs in order of time, holding only the findings that are still needed."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from gwsift.batch.folder import Folder
from gwsift.batch.jobs import Block, Job, Sifted
from gwsift.batch.pool import open_pool, outcome
from gwsift.errors import GwsiftError
from gwsift.io.output import staged
from gwsift.io.reading import Progress


def work_through(
    folder: Folder,
    workers: int,
    scheduler: Any,
    progress: Progress,
) -> dict[Job, str]:
    """Clean and write each file that the folder lacks, and return why any job failed.

    Workers write into hidden folders, from which only this process moves files into place.
    """
    jobs, path = folder.todo, folder.path.absolute()
    failures: dict[Job, str] = {}

    @contextmanager
    def noting_failure(job: Job) -> Iterator[None]:
        try:
            yield
        except GwsiftError as error:
            failures[job] = str(error)

    def finish(job: Job, stage: ExitStack, written: "Future[None]") -> None:
        with noting_failure(job), stage:
            outcome(written)
            folder.make_way(job)

    needed = Counter(block for job in jobs for block in job.blocks)
    blocks = sorted(needed, key=lambda block: block.span)
    order = {block: place for place, block in enumerate(blocks)}  # Detectors may share a span.
    waiting = deque(sorted(jobs, key=lambda job: order[job.blocks[-1]]))
    sifted: dict[Block, Future[Sifted]] = {}
    underway: deque[tuple[Job, ExitStack, Future[None]]] = deque()
    total = len(blocks) + len(jobs)
    progress("Cleaning", 0, total)
    if not jobs:
        return failures
    # The pool closes first, so that no local worker is still writing when the stages go.
    with ExitStack() as stages, open_pool(workers, scheduler) as pool:
        futures = pool.in_order(block.sift for block in blocks)
        for done, (block, future) in enumerate(zip(blocks, futures, strict=True), 1):
            future.exception()  # Waits.
            sifted[block] = future
            while waiting and waiting[0].blocks[-1] is block:
                job = waiting.popleft()
                with noting_failure(job):
                    write = job.writer([outcome(sifted[one]) for one in job.blocks])
                    stage = stages.enter_context(ExitStack())
                    hidden = stage.enter_context(staged(path, name=job.products.name("record")))
                    underway.append((job, stage, pool.submit(partial(write, hidden), urgent=True)))
                needed.subtract(job.blocks)
                sifted = {one: result for one, result in sifted.items() if needed[one]}
            while underway and (underway[0][2].done() or done == len(blocks)):
                finish(*underway.popleft())
            progress("Cleaning", done + len(jobs) - len(waiting) - len(underway), total)
    return failures
